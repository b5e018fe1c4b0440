"""Kaldi's compressed matrices and ranges, against Kaldi's own programs."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from emofactor import UserError
from emofactor.store import kaldi

pytestmark = pytest.mark.skipif(not shutil.which("copy-feats"), reason="needs Kaldi's programs")


def copy_feats(*arguments):
    return subprocess.run(["copy-feats", *arguments], capture_output=True).returncode


def assert_read_as_kaldi_does(path):
    assert copy_feats(f"{path.suffix[1:]}:{path}", f"ark:{path.parent}/theirs.ark") == 0
    theirs = kaldi.read_table(path.parent / "theirs.ark")
    for (key, matrix), (their_key, expected) in zip(kaldi.read_table(path), theirs, strict=True):
        assert (key, matrix.shape) == (their_key, expected.shape)
        assert_allclose(matrix, expected, atol=1e-4)


@pytest.fixture
def compressed(tmp_path):
    def write(method):
        rng = np.random.default_rng(0)
        matrices = [(f"u{rows}", rng.normal(3, np.arange(1, 8), (rows, 7))) for rows in (50, 9, 1)]
        kaldi.write_ark(tmp_path / "plain.ark", matrices)
        options = ["--compress=true", f"--compression-method={method}"]
        assert copy_feats(*options, f"ark:{tmp_path}/plain.ark", f"ark,scp:{tmp_path}/c.ark,{tmp_path}/c.scp") == 0
        return tmp_path / "c.ark"

    return write


@pytest.mark.parametrize(("method", "token"), [(1, b"CM "), (2, b"CM "), (3, b"CM2 "), (5, b"CM3 ")])
def test_compressed_matrices(compressed, method, token):
    ark = compressed(method)
    assert ark.read_bytes().startswith(b"u50 \0B" + token)
    assert_read_as_kaldi_does(ark)
    assert_read_as_kaldi_does(ark.with_suffix(".scp"))
    ark.write_bytes(ark.read_bytes()[:-3])
    with pytest.raises(UserError, match="cut short"):
        kaldi.read_table(ark)


@pytest.mark.parametrize("name", ["plain", "c"])
def test_ranges(compressed, tmp_path, name):
    compressed(1)
    place = f"{tmp_path}/{name}.ark:4"
    scp = tmp_path / "ranges.scp"
    good = ["0:49", "7:7", "10:19,2:4", ":,0:0", "40:52", "3:9,:"]
    scp.write_text("".join(f"u{number} {place}[{ranges}]\n" for number, ranges in enumerate(good)))
    assert_read_as_kaldi_does(scp)
    for ranges in ("40:53", "9:3", "0:9,0:7", "0:1,0:1,0:1", "5"):
        scp.write_text(f"u {place}[{ranges}]\n")
        assert copy_feats(f"scp:{scp}", f"ark:{tmp_path}/theirs.ark") != 0
        with pytest.raises(UserError, match="its size is 50 by 7"):
            kaldi.read_table(scp)

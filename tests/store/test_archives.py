import errno
import os
import subprocess

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_equal

from emofactor import UserError
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.store.workdir import WorkDir
from helpers import COMMAND, emofactor

HEADER = archive.Header("stats", "abc", {"label": "怒り"}, "a test")
ARRAYS = arrays(st.sampled_from(["f4", "f8", "i8"]), array_shapes(min_side=0), elements=st.integers(-9, 9))
TEXTS = st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"])), min_size=1).map(np.array)
NAMES = st.text("abc_0", min_size=1)


@pytest.fixture
def path(tmp_path):
    archive.write(tmp_path / "a.h5", HEADER, {"values": np.arange(1000.0)})
    return tmp_path / "a.h5"


@given(
    st.dictionaries(
        NAMES, st.recursive(ARRAYS | TEXTS, lambda inner: st.dictionaries(NAMES, inner), max_leaves=4), max_size=3
    )
)
def test_any_tree_comes_back_whole(tmp_path_factory, tree):
    archive.write(path := tmp_path_factory.mktemp("tree") / "a.h5", HEADER, tree)
    header, read = archive.read(path)
    assert header == HEADER
    assert_equal(read, tree)


@given(st.floats(0, 0.999))
def test_an_archive_cut_anywhere_is_refused(tmp_path_factory, share):
    archive.write(path := tmp_path_factory.mktemp("cut") / "a.h5", HEADER, {"values": np.arange(1000.0)})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match="cut short"):
        archive.read(path)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("format", "other", "not an emofactor"),
        ("format_version", archive.FORMAT_VERSION + 1, "upgrade"),
        ("kind", "ubm", "kind 'ubm'"),
    ],
)
def test_foreign_and_newer_archives_are_refused(path, attribute, value, message):
    with h5py.File(path, "r+") as file:
        file.attrs[attribute] = value
    with pytest.raises(UserError, match=message):
        archive.read(path, "stats")


def test_an_archive_cannot_make_us_read_another_file(path):
    archive.write(other := path.with_name("other.h5"), HEADER, {"secret": 1})
    with h5py.File(path, "r+") as file:
        file["link"] = h5py.ExternalLink(other, "secret")
    with pytest.raises(UserError, match="is a link"):
        archive.read(path)


def test_nan_is_never_stored(tmp_path):
    with pytest.raises(UserError, match="not finite"):
        archive.write(tmp_path / "a.h5", HEADER, {"values": [np.nan]})


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match=r"No space left.*free some space"):
        archive.write(path, HEADER, {"values": 1})
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_only_our_own_files_are_replaced(tmp_path):
    WorkDir(tmp_path).write("RESULTS.md", "first")
    WorkDir(tmp_path).write("RESULTS.md", "second")
    (tmp_path / "RESULTS.md").write_text("second, with my notes")
    with pytest.raises(UserError, match="changed since"):
        WorkDir(tmp_path).write("RESULTS.md", "third")
    assert (tmp_path / "RESULTS.md").read_text() == "second, with my notes"


def test_info_describes_an_archive_that_another_process_has_locked(path):
    with h5py.File(path, "r+", locking=True):
        text = emofactor("info", path).stdout
    assert "kind: stats" in text
    assert "values: float64 (1000,)" in text


def test_info_into_a_closed_pipe_does_not_call_the_archive_damaged(path):
    reader, writer = os.pipe()
    os.close(reader)
    assert not subprocess.run([*COMMAND, "info", path], stdout=writer, stderr=subprocess.PIPE).stderr


def recompress(path, name):
    with h5py.File(path, "r+") as file:
        file.create_dataset(name, data=file.pop(name)[()], compression="gzip", chunks=True)


@pytest.mark.parametrize("kind", archive.UNEDITABLE)
def test_a_changed_model_or_profile_is_refused_and_a_compressed_one_is_not(tmp_path, kind):
    archive.write(path := tmp_path / "a.h5", archive.Header(kind), {"values": np.arange(1000.0)})
    whole = path.read_bytes()
    recompress(path, "values")
    assert archive.read(path)[1]["values"][-1] == 999
    path.write_bytes(whole.replace(np.float64(500).tobytes(), np.float64(501).tobytes()))
    with pytest.raises(UserError, match="checksum"):
        archive.read(path)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """A folder of two shards, one of them compressed; and id -> frames."""
    folder, offsets, made = tmp_path_factory.mktemp("shards"), [0, 2, 5, 6, 10], {}
    for name, frames in zip("ab", np.arange(60, dtype="f4").reshape(2, 10, 3), strict=True):
        keys, blocks = [f"{name}{row}" for row in range(4)], [{"frames": part} for part in np.split(frames, [3])]
        archive.write(
            folder / f"{name}.h5", archive.Header("features"), {"utterances": keys, "offsets": offsets}, blocks
        )
        made |= dict(zip(keys, np.split(frames, offsets[1:-1]), strict=True))
    recompress(folder / "b.h5", "frames")
    return folder, made


@given(chosen=st.lists(st.integers(0, 7), min_size=1))
def test_any_recordings_of_any_shards_are_read_in_the_order_asked(recordings, chosen):
    folder, made = recordings
    keys = [list(made)[index] for index in chosen]
    assert_equal(Rows.of(folder, keys).frames(), [made[key] for key in keys])


def test_rows_are_not_changed_by_their_readers_and_follow_their_file(tmp_path):
    for value in (1, 2):
        tree = {"utterances": ["a", "b"], "vectors": np.full((2, 3), value, np.float32)}
        archive.write(tmp_path / "v.h5", archive.Header("factors"), tree)
        for _ in range(3):
            table = Rows.of(tmp_path / "v.h5", ["b"]).table("vectors")
            assert_equal(table, [[value] * 3])
            table += 7

"""The wheel, outside the checkout and where nothing can be written."""

import os
import subprocess
import sys
import zipfile

import pytest

from helpers import ROOT, emofactor, results


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_installs_one_name(unpacked):
    assert {path.name.partition("-")[0] for path in unpacked.iterdir()} == {"emofactor"}


def test_a_read_only_wheel_runs_a_recipe_from_its_packaged_background(unpacked, study, tmp_path):
    # Permissions do not stop root; a file where each cache folder would go stops everyone.
    for folder in [path for path in (unpacked / "emofactor").rglob("*") if path.is_dir()] + [unpacked / "emofactor"]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {
        "PYTHONPATH": str(unpacked),
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": "",
        "NUMBA_CACHE_DIR": "",
    }
    environment["XDG_CACHE_HOME"] = str(tmp_path / "home" / ".cache")
    before = sorted(unpacked.rglob("*"))
    where = emofactor(
        "-c",
        "import emofactor.util.resources as r; print(r.ROOT)",
        command=[sys.executable],
        env=environment,
        cwd=tmp_path,
    )
    assert where.stdout.strip() == os.path.realpath(unpacked / "emofactor/share")
    emofactor("run", "custom", "--corpus", study.table, "--systems", "ef-elm", env=environment, cwd=tmp_path)
    assert "packaged background" in results(tmp_path / "work/custom")["custom", "ef-elm", "pooled"]["trained_on"]
    assert sorted(unpacked.rglob("*")) == before


def test_the_wheel_carries_the_credits(unpacked):
    (notice,) = unpacked.glob("*.dist-info/licenses/NOTICE")
    assert notice.read_bytes() == (ROOT / "NOTICE").read_bytes()

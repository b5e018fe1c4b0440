"""Damage on disk is refused by every reader. An edit by the user's own program is used."""

import re
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emofactor import UserError
from emofactor.store import archive
from emofactor.store.rows import Rows, content
from emofactor.util.resources import PACKAGE
from helpers import STORED, emofactor, here

V2 = STORED / "v2"
LARGEST_ARRAY = {
    "features": "frames",
    "ubm": "ubm/means",
    "stats": "first",
    "eigenvoices": "eigenvoices",
    "total-variability": "total_variability",
    "emotion-space": "emotion_matrix",
    "factors": "vectors",
    "backend": "backend/weights",
    "scores": "scores",
    "calibration": "scale",
}


def damage(path, name, byte=b"\0"):
    """Overwrite the second half of an array, or of its first chunk, without the HDF5 library."""
    with h5py.File(path) as file:
        array = file[name]
        if array.chunks:
            chunk = array.id.get_chunk_info(0)
            start, size = chunk.byte_offset, chunk.size
        else:
            start, size = array.id.get_offset(), array.nbytes
    with path.open("r+b") as file:
        file.seek(start + size // 2)
        file.write(byte * (size // 2))


def refused(path):
    return pytest.raises(UserError, match=f"{re.escape(str(path))} is damaged")


@pytest.fixture(params=["written by 0.2.0", "written now"])
def folder(request, tmp_path):
    """An archive of each kind."""
    for kind in LARGEST_ARRAY:
        if request.param == "written now":
            archive.write(tmp_path / f"{kind}.h5", *archive.read(V2 / f"{kind}.h5"))
        else:
            shutil.copy(V2 / f"{kind}.h5", tmp_path)
    return tmp_path


@pytest.mark.parametrize("byte", [b"\0", b"\x3c"])
def test_no_reader_accepts_a_damaged_archive_of_any_kind(folder, byte):
    for kind, name in LARGEST_ARRAY.items():
        path = folder / f"{kind}.h5"
        here("info", path)
        damage(path, name, byte)
        readers = [archive.read, content, lambda path: here("info", path)]
        if kind in ("features", "stats", "factors", "scores"):
            readers.append(lambda path: Rows.of(path, None))
        for reader in readers:
            with refused(path):
                reader(path)


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("stats", "extract-factors total-variability.h5 stats.h5 out.h5"),
        ("total-variability", "extract-factors total-variability.h5 stats.h5 out.h5"),
        ("stats", "train-tv total-variability.h5 stats.h5 out.h5"),
        ("backend", "score backend.h5 factors.h5 out.h5"),
        ("factors", "score backend.h5 factors.h5 out.h5"),
        ("features", "export features.h5 --output out.ark"),
        ("scores", "export scores.h5 --output out.csv"),
        ("ubm", "export ubm.h5 --output out.dubm"),
    ],
)
def test_commands_name_the_damaged_input_and_write_nothing(folder, monkeypatch, kind, command):
    monkeypatch.chdir(folder)
    damage(folder / f"{kind}.h5", LARGEST_ARRAY[kind])
    with refused(f"{kind}.h5"):
        here(*command.split())
    assert not list(folder.glob("out.*"))


def test_damage_gets_a_message_without_a_traceback(tmp_path):
    path = tmp_path / "stats.h5"
    shutil.copy(V2 / "stats.h5", path)
    damage(path, "first")
    done = emofactor("extract-factors", "--nj", 2, V2 / "total-variability.h5", path, tmp_path / "out.h5", ok=False)
    assert f"{path} is damaged" in done.stderr


def test_a_recipe_names_a_damaged_archive_and_makes_it_again_once_it_is_removed(study, tmp_path):
    work = tmp_path / "work"
    study.run(work, "", "background", corpus=[])
    victim = work / "exp/background/stats.h5"
    _, before = archive.read(victim)
    damage(victim, "first")
    with refused(victim):
        study.run(work, "", "background", corpus=[])
    victim.unlink()
    study.run(work, "", "background", corpus=[])
    assert_array_equal(archive.read(victim)[1]["first"], before["first"])


@pytest.fixture
def vectors(tmp_path):
    blocks = [{"vectors": np.ones((1, 500), np.float32)}] * 4
    archive.write(tmp_path / "v.h5", archive.Header("factors"), {"utterances": list("abcd")}, blocks)
    return tmp_path / "v.h5"


def test_a_file_whose_end_was_zeroed_does_not_pass_for_an_edited_one(tmp_path):
    path = tmp_path / "a.h5"
    archive.write(path, archive.Header("ubm"), {"values": np.ones(10_000)})
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))
    with pytest.raises(UserError, match="damaged"):
        archive.read(path)


@pytest.mark.parametrize("in_place", [True, False])
def test_an_edit_is_used_with_a_warning(vectors, caplog, in_place):
    with h5py.File(vectors, "r+") as file:
        if in_place:
            file["vectors"][...] *= 3
        else:
            file["vectors"] = 3 * file.pop("vectors")[()]
    assert_array_equal(Rows.of(vectors, None).table("vectors"), np.full((4, 500), 3))
    assert_array_equal(archive.read(vectors)[1]["vectors"], np.full((4, 500), 3))
    assert caplog.text.count(f"{vectors} was edited") == 1


def test_an_edit_cannot_bring_nan_in(vectors):
    with h5py.File(vectors, "r+") as file:
        file["vectors"][0, 0] = np.nan
    with pytest.raises(UserError, match="NaN"):
        Rows.of(vectors, None).table("vectors")


def test_an_edited_archive_of_release_0_2_0_is_used_once_its_checksum_is_deleted(tmp_path):
    path = tmp_path / "calibration.h5"
    shutil.copy(V2 / "calibration.h5", path)
    with h5py.File(path, "r+") as file:
        file["scale"][()] = 7
    with pytest.raises(UserError, match="delete its attribute 'checksum'"):
        archive.read(path)
    with h5py.File(path, "r+") as file:
        del file.attrs["checksum"]
    assert archive.read(path)[1]["scale"] == 7


def test_a_users_own_archive_with_fletcher32_is_checked(tmp_path):
    path = tmp_path / "mine.h5"
    with h5py.File(path, "w") as file:
        file["utterances"] = ["a", "b"]
        file.create_dataset("vectors", data=np.ones((2, 100)), fletcher32=True)
    assert Rows.of(path, None).table("vectors").sum() == 200
    damage(path, "vectors")
    with pytest.raises(UserError, match="damaged"):
        Rows.of(path, None).table("vectors")


def test_packaged_archives_and_stored_timelines_match_their_checksums():
    paths = [*(PACKAGE / "packaged").glob("*.h5"), *(V2 / "calls").rglob("*.h5")]
    assert len(paths) > 4
    for path in paths:
        header, checksum = archive.verify(path)
        assert header.checksum == checksum, path

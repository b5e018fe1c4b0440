import errno
import os

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_equal

from emofactor import UserError
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.steps.reading import read_frames, read_joined_frames
from emofactor.store import archive
from emofactor.store.workdir import WorkDir
from helpers import emofactor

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
    content = bytes(archive.serialise(HEADER, {"values": np.arange(1000.0)}))
    (path := tmp_path_factory.mktemp("cut") / "a.h5").write_bytes(content[: int(share * len(content))])
    with pytest.raises(UserError, match="cut short"):
        archive.read(path)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [("format", "other", "not an emofactor"), ("format_version", 2, "upgrade"), ("kind", "ubm", "kind 'ubm'")],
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


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """(shard, row) -> frames, in two shards of the same layout."""
    folder, offsets, made = tmp_path_factory.mktemp("shards"), [0, 2, 5, 6, 10], {}
    for name, frames in zip("ab", np.arange(60, dtype="f4").reshape(2, 10, 3), strict=True):
        shard = Stored(folder / f"{name}.h5", "features", name)
        archive.write(shard.path, archive.Header("features", name), {"frames": frames, "offsets": offsets})
        made |= {(shard, row): part for row, part in enumerate(np.split(frames, offsets[1:-1]))}
    return made


@given(chosen=st.lists(st.integers(0, 7), min_size=1))
def test_any_recordings_of_any_shards_are_read_in_the_order_asked(recordings, chosen):
    places = [list(recordings)[index] for index in chosen]
    rows, expected = Rows("", places, [1.0] * len(places)), [recordings[place] for place in places]
    assert_equal(read_frames(rows), expected)
    assert_equal(read_joined_frames(rows), np.concatenate(expected))

"""Features and statistics are checked as they are read: only what is read, and all of that."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emofactor import UserError
from emofactor.store import archive
from emofactor.store.checked_tables import checked_tables, checksums_of
from emofactor.store.rows import Rows, content
from helpers import STORED, here

KEYS = [f"u{number}" for number in range(24)]


def write(path, seed=0):
    """Blocks of three utterances, whose frames begin and end anywhere in the file's chunks."""
    rng = np.random.default_rng(seed)
    frames = [rng.standard_normal((rng.integers(1, 40), 5), np.float32) for _ in KEYS]
    blocks = [{"frames": np.concatenate(frames[start : start + 3])} for start in range(0, len(KEYS), 3)]
    index = {
        "utterances": KEYS,
        "offsets": np.cumsum([0, *map(len, frames)]),
        "frames_checksums": checksums_of(np.concatenate(frames), map(len, frames)),
    }
    archive.write(path, archive.Header("features"), index, blocks)
    return frames


def change_a_bit(path, values):
    stored = bytearray(path.read_bytes())
    stored[stored.index(values.tobytes())] ^= 1
    path.write_bytes(stored)


@pytest.mark.parametrize("seed", range(5))
def test_any_choice_of_utterances_is_read_as_written(tmp_path, seed):
    path = tmp_path / "feats.h5"
    frames = write(path, seed)
    assert list(checked_tables(path)) == ["frames"]
    for chosen in [range(len(KEYS)), np.random.default_rng(seed).choice(len(KEYS), 15)]:
        found = Rows.of(path, [KEYS[number] for number in chosen]).frames()
        for ours, number in zip(found, chosen, strict=True):
            assert_array_equal(ours, frames[number], strict=True)
    assert content(path) == archive.verify(path)


@pytest.mark.parametrize("victim", [0, 11, 23])
def test_a_changed_bit_is_found_when_its_utterance_is_read(tmp_path, victim):
    path = tmp_path / "feats.h5"
    frames = write(path)
    change_a_bit(path, frames[victim][-1])
    others = [key for key in KEYS if key != KEYS[victim]]
    assert_array_equal(Rows.of(path, others).table("frames"), np.concatenate(frames[:victim] + frames[victim + 1 :]))
    for reader in [Rows.of(path, None).frames, lambda: content(path, whole=True), lambda: here("info", path)]:
        with pytest.raises(UserError, match=r"feats\.h5 is damaged"):
            reader()


@pytest.mark.parametrize("name", ["offsets", "frames_checksums"])
def test_damage_outside_the_table_is_found_at_once(tmp_path, name):
    path = tmp_path / "feats.h5"
    write(path)
    change_a_bit(path, archive.read(path)[1][name][1:3])
    with pytest.raises(UserError, match=r"feats\.h5 is damaged"):
        Rows.of(path, KEYS[-1:])


def test_edited_rows_are_used_and_change_the_digest(tmp_path, caplog):
    path = tmp_path / "feats.h5"
    frames = write(path)
    _, before = content(path)
    with h5py.File(path, "r+") as file:
        file["frames"][...] *= 2
    assert_array_equal(Rows.of(path, None).table("frames"), 2 * np.concatenate(frames))
    assert content(path)[1] != before
    assert "was edited" in caplog.text


def test_a_compressed_copy_is_the_same_archive(tmp_path):
    path = tmp_path / "feats.h5"
    frames = write(path)
    with h5py.File(path) as source, h5py.File(tmp_path / "copy.h5", "w") as copy:
        copy.attrs.update(source.attrs)
        for name, array in source.items():
            copy.create_dataset(name, data=array, compression="gzip").attrs.update(array.attrs)
    assert_array_equal(Rows.of(tmp_path / "copy.h5", None).table("frames"), np.concatenate(frames))
    assert content(tmp_path / "copy.h5") == content(path)


@pytest.mark.parametrize("nj", [1, 2])
@pytest.mark.parametrize(
    ("victim", "array", "command"),
    [
        ("feats.h5", "frames", "accumulate-stats ubm.h5 feats.h5 out.h5"),
        ("feats.h5", "frames", "train-ubm --mixtures 2 feats.h5 out.h5"),
        ("feats.h5", "frames", "export feats.h5 --output out.ark"),
        ("stats.h5", "first", "train-tv --rank 2 ubm.h5 stats.h5 out.h5"),
    ],
)
def test_commands_refuse_damaged_rows_and_write_nothing(tmp_path, monkeypatch, victim, array, command, nj):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(f"path\n{STORED / 'v2/recording.wav'}\n")
    here("extract-features", "--features", "sdc67", "table.csv", "feats.h5")
    here("train-ubm", "--mixtures", 2, "feats.h5", "ubm.h5")
    here("accumulate-stats", "ubm.h5", "feats.h5", "stats.h5")
    assert array in checked_tables(tmp_path / victim)
    change_a_bit(tmp_path / victim, archive.read(tmp_path / victim)[1][array][-1])
    threads = [] if command.startswith("export") else ["--nj", nj]
    with pytest.raises(UserError, match=f"{victim} is damaged"):
        here(*command.split(), *threads)
    assert not list(tmp_path.glob("out.*"))

"""Copies of a recording stay with their original in every kind of split, and are never tested."""

import pytest
import soundfile
import soxr

from emofactor import UserError
from emofactor.data import copies
from emofactor.data.listing import Listing
from emofactor.data.utterance import Utterance
from emofactor.inference import inputs
from emofactor.recipe import folds
from helpers import SMALL, plan_of, write_config, write_table

PREFIXES = ("", "sp0.9-")


@pytest.fixture(scope="module")
def rows(study, tmp_path_factory):
    """Path, speaker and emotion, as Kaldi's speed perturbation names them."""
    folder = tmp_path_factory.mktemp("speeds")
    listed = []
    for number, (path, speaker, emotion) in enumerate(study.rows):
        samples, rate = soundfile.read(path)
        for prefix, speed in zip(PREFIXES, (1, 0.9), strict=True):
            soundfile.write(copy := folder / f"{prefix}u{number}.wav", soxr.resample(samples, rate * speed, rate), rate)
            listed.append((copy, prefix + speaker, emotion))
    return listed


def directory_with_utt2uniq(folder, rows):
    """Nothing but utt2uniq tells its copies."""
    lines = [
        (path, f"{speaker[-2:]}v{n % 2}", emotion, f"x{n - n % 2}") for n, (path, speaker, emotion) in enumerate(rows)
    ]
    folder.mkdir()
    for column, name in enumerate(("wav.scp", "utt2spk", "utt2emo", "utt2uniq")):
        (folder / name).write_text("".join(f"x{n} {line[column]}\n" for n, line in enumerate(lines)))
    return folder


def source(u):
    return u.path.rpartition("u")[2]


@pytest.mark.parametrize("form", ["table", "utt2uniq", "split column"])
def test_no_fold_tests_a_copy_or_trains_on_one_of_a_tested_recording(rows, tmp_path, form):
    if form == "utt2uniq":
        corpus = directory_with_utt2uniq(tmp_path / "corpus", rows)
    elif form == "table":
        corpus = write_table(tmp_path / "list.csv", rows)
    else:  # all copies are marked train, also those of the test speaker
        marked = [(*row, "test" if row[1] == "04" else "train") for row in rows]
        corpus = write_table(tmp_path / "list.csv", marked, ("path", "speaker", "emotion", "split"))
    config = write_config(tmp_path / "c.yaml", SMALL, {"tasks": {"drawn": {"like": "custom", "train": 8, "test": 4}}})
    options = {"corpus": [str(corpus)], "systems": ["ivector-gb"], "tasks": ["custom", "drawn"]}
    plan = plan_of("custom", tmp_path / "work", config, **options)
    by_speaker, drawn = (row.task.folds for row in plan.rows)
    assert [len(fold.test) for fold in by_speaker] == [12] * (1 if form == "split column" else 4)
    for fold in [*by_speaker, *drawn, *folds.inner(by_speaker[0].train, 3)]:
        assert not any("sp0.9-" in u.path for u in fold.test)
        assert set(map(source, fold.train)).isdisjoint(map(source, fold.test))
        assert len(fold.train) == 2 * len(set(map(source, fold.train)))
    assert "48 of 96 recordings are copies" in " ".join(plan.corpora["custom"].notes)
    if form == "table":
        assert len(set(by_speaker[0].train.speaker_numbers)) == 6  # three speakers at two speeds


def test_a_copy_of_a_recording_in_the_test_table_is_refused(rows, study, tmp_path):
    train = write_table(tmp_path / "train.csv", [row for row in rows if row[1] != "04"])
    test = write_table(tmp_path / "test.csv", [row for row in rows if row[1] == "04"])
    with pytest.raises(UserError, match="copies of the same recordings"):
        plan_of("custom", tmp_path / "work", study.config, corpus=[str(train)], test=str(test), systems=["ivector-gb"])


def test_adapt_and_evaluate_take_the_originals(rows, tmp_path, caplog):
    for corpus in (write_table(tmp_path / "list.csv", rows), directory_with_utt2uniq(tmp_path / "corpus", rows)):
        found = inputs.labelled([str(corpus)], False, {}, None, None, "failed")
        assert [u.path for u in found] == [str(path) for path, *_ in rows[::2]]
    assert "48 recordings are copies" in caplog.text


@pytest.mark.parametrize(
    ("ids", "originals"),
    [
        (["sp0.9-a", "sp1.0-a", "sp1.1-a"], ["sp1.0-a", "", "sp1.0-a"]),
        (["a", "sp0.9-a", "rev1-sp0.9-a", "a-babble"], ["", "a", "a", "a"]),
        (["sp0.9-a", "sp1.1-a"], ["", "sp0.9-a"]),
        (["a", "sp0.9-b"], ["", "b"]),
        (["a", "sp1-a", "wasp0.9-a", "noise-b"], ["", "", "", ""]),
    ],
)
def test_kaldis_names_of_copies(ids, originals):
    listing = Listing([Utterance(key, key, "s1", "sad") for key in ids])
    copies.settle(listing)
    assert [u.original for u in listing.utterances] == originals

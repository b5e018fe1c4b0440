"""The data directories that we write keep the rules of Kaldi's manual, and read back as they were."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emofactor.data import datadir
from emofactor.data.utterance import Utterance
from emofactor.features.embeddings import Embeddings
from emofactor.stages import manifest
from emofactor.util.cache import Cache
from helpers import plan_of, write_table


def assert_keeps_kaldis_rules(folder):
    paths = [folder / name for name in datadir.FILES if (folder / name).exists()]
    files = {path.name: [line.split() for line in path.read_bytes().splitlines()] for path in paths}
    keys = {name: [line[0] for line in lines] for name, lines in files.items()}
    assert all(own == sorted(set(own)) for own in keys.values())
    assert [[key, speaker] for speaker, *own in files["spk2utt"] for key in own] == files["utt2spk"]
    assert all(keys[name] == keys["utt2spk"] for name in keys.keys() & {"segments", "utt2lang", "utt2uniq"})
    segments = files.get("segments", [])
    assert all(float(start) < float(end) for _, _, start, end in segments)
    assert keys["wav.scp"] == (sorted({line[1] for line in segments}) or keys["utt2spk"])


IDS = st.text("a1-_怒", min_size=1, max_size=3)
SPEAKERS = st.sampled_from(["1", "10", "1+", "1-a", "1_a", "1 a", "Anna B", "Anna", "é"])
LABELS = st.tuples(SPEAKERS, st.sampled_from(["", "de"]), st.sampled_from([None, 1]), st.booleans())


@given(st.dictionaries(IDS, LABELS, min_size=1), st.sampled_from([None, 2.5]))
def test_any_ids_and_speakers(tmp_path_factory, labels, end):
    folder = tmp_path_factory.mktemp("data")
    first = min(labels)
    utterances = [
        Utterance(key, f"/{key[0]}.wav", speaker, "sad", language, end=end, channel=channel, original=first * is_copy)
        for key, (speaker, language, channel, is_copy) in sorted(labels.items())
    ]
    utterances[0] = utterances[0]._replace(original="")
    for name, text in datadir.render(utterances).items():
        (folder / name).write_text(text, encoding="utf-8")
    assert_keeps_kaldis_rules(folder)
    assert datadir.read(folder).utterances == utterances
    assert sorted(manifest.read_list(folder / "utt2spk")) == sorted(labels)


@pytest.fixture(scope="module")
def awkward(study, tmp_path_factory):
    """Speakers with spaces and in another order than their files, spans without an end, and a channel."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = [[path, f"Anna {9 - int(speaker)}", emotion, 0.1, "", "left"] for path, speaker, emotion in study.rows]
    table = write_table(folder / "list.csv", rows, ("path", "speaker", "emotion", "start", "end", "channel"))
    return plan_of("custom", folder / "work", study.config, corpus=[str(table)], systems=["ivector-gb"])


@pytest.mark.skipif(not shutil.which("extract-segments"), reason="needs Kaldi's programs")
def test_kaldi_cuts_the_segments_of_a_recipes_directory(awkward):
    folder = awkward.work.root / "data/custom"
    assert_keeps_kaldis_rules(folder)
    script = "extract-segments scp:wav.scp segments ark:- | wav-to-duration --read-entire-file ark:- ark,t:-"
    lines = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True).stdout.splitlines()
    ids = datadir.own_ids(folder)
    theirs = {ids[key]: float(seconds) for key, seconds in map(str.split, lines)}
    whole = {u.id: soundfile.info(u.path).duration - 0.1 for u in awkward.corpora["custom"].utterances}
    assert theirs == pytest.approx(whole, abs=1e-3)


def test_a_users_vectors_may_have_the_ids_of_the_directory(awkward, tmp_path):
    ids = datadir.own_ids(awkward.work.root / "data/custom")
    with h5py.File(tmp_path / "own.h5", "w") as file:
        file["utterances"] = list(ids)
        file["vectors"] = np.arange(len(ids))[:, None]
    utterances = awkward.corpora["custom"].utterances.utterances
    vectors = Embeddings.model_construct(path=str(tmp_path / "own.h5")).of_utterances(utterances, 0, Cache())
    assert [list(ids.values())[int(vector[0])] for vector in vectors] == [u.id for u in utterances]

"""The packaged models on real speech that they have not heard: batches, timelines, profiles, and `evaluate`."""

import csv
import json
import stat

import numpy as np
import pytest
import soundfile
import soxr
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, f1_score, roc_auc_score

import emofactor as package
from emofactor import UserError
from emofactor.corpora import locate
from emofactor.inference.embedding import NoSpeechError
from emofactor.inference.recording import opened
from emofactor.speech.cutting import OVERLAP
from emofactor.system import settings
from helpers import REAL, STORED, emofactor, here, write_table

FOUND = {name: locate.find(name, settings.load()) for name in ("nemo", "coraa", "ased", "sounds")} | REAL
FOUR = ("angry", "happy", "neutral", "sad")
pytestmark = pytest.mark.skipif(not all(FOUND.values()), reason="needs the corpora")


def listed(corpus):
    with (FOUND[corpus] / "list.csv").open() as file:
        return [[str(FOUND[corpus] / row["path"]), row["speaker"], row["emotion"]] for row in csv.DictReader(file)]


def samples(path):
    signal, rate = soundfile.read(path, dtype="float32")
    return soxr.resample(signal, rate, 16_000)


@pytest.fixture(scope="module")
def general():
    return package.load_model("general")


@pytest.fixture(scope="module")
def polish():
    return [row for row in listed("nemo") if row[2] in FOUR][::4]


def printed(capfd, *arguments):
    capfd.readouterr()
    here(*arguments, "--format", "json", "--nj", 1)
    said = capfd.readouterr()
    return json.loads(said.out), said.err


def test_a_batch_is_more_accurate_and_evaluate_gives_the_figures_of_predict(polish, tmp_path, capfd):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16_000), 16_000)
    table = write_table(tmp_path / "polish.csv", polish)
    alone, hint = printed(capfd, "predict", "general", table)
    adaptive, no_hint = printed(capfd, "predict", "general", table, "--adaptive")
    assert (hint.count("--adaptive"), no_hint.count("--adaptive")) == (1, 0)
    truth = [row[2] for row in polish]
    recalls = [balanced_accuracy_score(truth, [row["emotion"] for row in rows]) for rows in (alone, adaptive)]
    assert recalls[1] > recalls[0] + 0.05

    rows, _ = printed(capfd, "predict", "general", table, "--adaptive", "--timeline")
    paths = [row["path"] for row in rows]
    single = {row["path"]: row["probabilities"] for row in rows if paths.count(row["path"]) == 1}
    assert len(single) > len(polish) / 2
    same = [single[row["path"]] == pytest.approx(row["probabilities"]) for row in adaptive if row["path"] in single]
    assert np.mean(same) > 0.9  # a row that took in a scrap of speech may differ

    more = [[tmp_path / "silent.wav", "x", "Sadness"]]
    figures, _ = printed(capfd, "evaluate", "general", write_table(tmp_path / "more.csv", polish + more), "--adaptive")
    truth, answers = [*truth, "sad"], [*(row["emotion"] for row in adaptive), "(refused)"]
    assert (figures["n"], figures["refused"]) == (len(truth), 1)
    assert figures["uar"] == pytest.approx(100 * balanced_accuracy_score(truth, answers))
    assert figures["macro_f1"] == pytest.approx(100 * f1_score(truth, answers, labels=FOUR, average="macro"))
    names = list(figures["confusion"]["sad"])
    expected = dict(zip(names, confusion_matrix(truth, answers, labels=names).tolist(), strict=True))
    assert {label: list(counts.values()) for label, counts in figures["confusion"].items()} == {
        e: expected[e] for e in FOUR
    }
    ranked = [(label, row["probabilities"]) for label, row in zip(truth, adaptive, strict=False) if label != "happy"]
    margins = [max(p["angry"], p["fearful"], p["sad"]) / p["neutral"] for _, p in ranked]
    assert figures["distress_auc"] == pytest.approx(100 * roc_auc_score([e != "neutral" for e, _ in ranked], margins))
    for name in ("uar", "macro_f1", "distress_auc", "calibration_error"):
        low, high = figures[f"{name}_interval"]
        assert low <= figures[name] <= high < low + 50


def test_evaluate_says_what_it_left_out_and_what_the_model_was_trained_on(polish, tmp_path):
    trained = [[path, "03", "angry"] for path in sorted(FOUND["emodb"].glob("**/03*W*.wav"))[:2]]
    rows = [*polish[:3], *trained, [polish[3][0], "a", "?"], [polish[4][0], "a", "cross"]]
    done = emofactor("evaluate", "general", write_table(tmp_path / "labels.csv", rows))
    said = done.stdout + done.stderr
    assert "5 recording(s)" in said and "cross 1" in said and "no label: 1" in said
    assert said.count("training set") == 1 and [said.count(path.name) for path, *_ in trained] == [1, 1]
    (tmp_path / "bad.wav").write_text("no")
    for row, cause in (
        ([tmp_path / "bad.wav", "a", "sad"], "bad.wav"),
        ([polish[0][0], "a", "cross"], "none of the labels"),
    ):
        with pytest.raises(UserError, match=cause):
            here("evaluate", "general", write_table(tmp_path / "labels.csv", [row]))


def test_neutral_conversation_raises_few_alarms_and_is_neutral_as_a_batch(tmp_path, capfd):
    rows = [[path] for path, _, emotion in listed("coraa") if emotion == "neutral"][::4]
    table = write_table(tmp_path / "talk.csv", rows, ["path"])
    for options, most in (([], 0.09), (["--adaptive"], 0.04)):
        done = emofactor("predict", "general", table, "--format", "json", *options, ok=None)
        found = [row for row in json.loads(done.stdout) if "emotion" in row]
        distress = [sum(row["probabilities"][name] for name in ("angry", "fearful", "sad")) for row in found]
        assert len(found) > 0.95 * len(rows) and np.mean(np.greater(distress, 0.7)) <= most
    assert np.mean([row["emotion"] == "neutral" for row in found]) >= 0.75


@pytest.mark.parametrize("count", [2, 4, 12])
def test_joined_sentences_keep_their_probabilities_and_agree_with_their_timeline(general, count):
    changes = []
    for speaker in ("EB0", "KD0", "MP0"):
        parts = [samples(path) for path, *row in listed("nemo") if row == [speaker, "neutral"]][:count]
        alone = [general.predict(part, sample_rate=16_000).probabilities["neutral"] for part in parts]
        joined = np.concatenate([np.r_[part, np.zeros(12_000)] for part in parts])
        whole = general.predict(joined, sample_rate=16_000)
        changes.append(whole.probabilities["neutral"] - np.mean(alone))
        assert whole.emotion in [row.emotion for row in general.timeline(joined, sample_rate=16_000)]
    assert np.mean(changes) > (-0.1 if count == 2 else -0.05)  # two short sentences share one window
    assert count > 4 or np.mean(changes) < 0.05


def test_overlapped_speech_counts_for_a_long_recording(general, polish, monkeypatch):
    signal = np.concatenate([samples(path) for path, _, emotion in polish if emotion == "angry"][:8])
    monkeypatch.setattr("emofactor.inference.embedding.speaker_marks", lambda signal, sound: OVERLAP * sound)
    with opened(signal, 16_000) as audio:
        (side,) = general.sides_of(audio)
    assert sum(row.seconds for row in side.rows) > 0.8 * len(signal) / 16_000


def test_speech_that_the_detector_misses_gets_a_second_opinion_and_other_sounds_do_not(general, monkeypatch):
    monkeypatch.setattr("emofactor.inference.embedding.speaker_marks", lambda signal, sound: 0 * sound)
    for path, _, _ in listed("ased")[::100]:
        assert general.predict(path).emotion and general.timeline(path)
    for path in sorted(FOUND["sounds"].glob("esc10/*/*"))[::20]:
        with pytest.raises(NoSpeechError):
            general.predict(path)


def test_familiarity_falls_on_sneezes_and_on_slowed_speech(general, polish):
    def familiarities(signals):
        for signal in signals:
            try:
                yield general.predict(signal, sample_rate=16_000).familiarity
            except NoSpeechError:
                continue

    speech = [samples(path) for path, _, _ in polish[::12]]
    assert np.median(list(familiarities(speech))) > 0.6
    assert max(familiarities(soxr.resample(signal, 16_000, 48_000) for signal in speech)) < 0.4
    assert max(familiarities(map(samples, FOUND["sounds"].glob("esc10/person-sneeze/*")))) < 0.4


def test_a_profile_is_private_and_one_of_release_0_2_0_means_the_same(general, tmp_path):
    recording = STORED / "v2/recording.wav"
    general.enroll([recording]).save(tmp_path / "anna.h5")
    assert stat.S_IMODE((tmp_path / "anna.h5").stat().st_mode) == 0o600
    stored = general.load_profile(STORED / "v2/profile-general.h5")
    assert general.predict(recording, stored).probabilities != general.predict(recording).probabilities
    with pytest.raises(UserError, match="another model"):
        package.load_model("general-large").load_profile(STORED / "v2/profile-general.h5")


def test_a_profile_makes_its_speakers_neutral_speech_more_neutral_and_keeps_their_anger(general):
    gains, angry = [], []
    for speaker in sorted({row[1] for row in listed("ased")})[::6]:
        own = {name: [path for path, *row in listed("ased") if row == [speaker, name]] for name in ("neutral", "angry")}
        if len(own["neutral"]) > 3:
            profile = general.enroll(own["neutral"][:3])
            neutral = [general.predict(own["neutral"][3], given).probabilities["neutral"] for given in (None, profile)]
            gains.append(neutral[1] - neutral[0])
            angry += [general.predict(path, profile).emotion == "angry" for path in own["angry"][:2]]
    assert np.mean(gains) > 0 and np.mean(angry) > 0.6


def test_general_large_hears_an_unseen_language_without_torch(polish):
    truth = {path: emotion for path, _, emotion in polish[::5]}
    done = emofactor("predict", "general-large", *truth, "--format", "json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert np.mean([row["emotion"] == truth[row["path"]] for row in json.loads(done.stdout)]) >= 0.6
    assert not {"torch", "transformers"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

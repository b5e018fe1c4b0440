import csv
import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import emofactor as package
from emofactor import UserError
from emofactor.audio import sndfile
from emofactor.corpora.demo import speak
from emofactor.data.utterance import Utterance
from emofactor.inference.listening import listen
from emofactor.inference.timeline import with_context
from helpers import EMOTIONS, emofactor, here, predictions, results, say, write_table

SAVED = ["ef-gb", "light", "ivector-plda", "twolevel-crf"]
HEADER = ["path", "speaker", "emotion", "language"]


@pytest.fixture(scope="module")
def work(study, tmp_path_factory):
    """Trained on the study, and tested on one more speaker who has exactly three neutral recordings."""
    folder = tmp_path_factory.mktemp("predict")
    test = [[say(folder / f"{e}{take}.wav", 7, e, take, 6), "07", e, "de"] for e in EMOTIONS for take in range(3)]
    hiss = np.random.default_rng(0).normal(0, 3e-4, 20 * 16_000)
    turns = [part for take in range(4) for part in (speak(7, "happy", take, 25), hiss)]
    soundfile.write(folder / "happy2.wav", np.concatenate(turns), 16_000)  # several chunks, and several pieces
    train = write_table(folder / "train.csv", [[*row, ["de", "en"][row[1] > "02"]] for row in study.rows], HEADER)
    options = {"corpus": [str(train)], "test": str(write_table(folder / "test.csv", test, HEADER))}
    study.run(folder / "work", ",".join(SAVED), report=True, **options)
    return folder / "work"


def stage_scores(work, system, norm):
    rows = csv.DictReader(io.StringIO(predictions(work)[f"custom-to-test_{system}_{norm}.csv"].decode()))
    return {row["utterance"]: [float(row[emotion]) for emotion in EMOTIONS] for row in rows}


@pytest.mark.parametrize("system", SAVED)
def test_a_model_gives_the_scores_of_the_stages(work, system):
    model = package.load_model(work / "models" / f"{system}.h5")
    for name, scores in stage_scores(work, system, "none").items():
        assert_allclose(list(model.predict(work.parent / f"{name}.wav").probabilities.values()), scores, atol=1e-4)


@pytest.mark.parametrize("system", ["ef-gb", "light"])
def test_a_profile_gives_the_scores_of_the_enrolled_row(work, system, tmp_path):
    model, profile = work / "models" / f"{system}.h5", tmp_path / "anna.h5"
    emofactor("enroll", model, *work.parent.glob("neutral?.wav"), "--output", profile)
    others = [path for path in sorted(work.parent.glob("*.wav")) if "neutral" not in path.name]
    found = json.loads(emofactor("predict", model, *others, "--profile", profile, "--format", "json").stdout)
    expected = stage_scores(work, system, "enrolled")
    assert_allclose(
        [list(row["probabilities"].values()) for row in found], [expected[path.stem] for path in others], atol=1e-4
    )
    assert (
        "another model"
        in emofactor("predict", work / "models/ivector-plda.h5", others[0], "--profile", profile, ok=False).stderr
    )
    assert "exists" in emofactor("enroll", model, others[0], "--output", profile, ok=False).stderr


def test_files_are_independent_and_a_bad_one_stops_no_other(work, tmp_path):
    model, good = work / "models/light.h5", work.parent / "sad0.wav"
    (tmp_path / "bad.wav").write_text("no")
    (tmp_path / "list.txt").write_text(f"{work.parent / 'angry0.wav'}\nbad.wav\n\n{good}\n")
    (alone,) = json.loads(emofactor("predict", model, good, "--format=json").stdout)
    mixed = json.loads(
        emofactor(
            "predict",
            model,
            tmp_path / "list.txt",
            tmp_path / "gone.csv",
            work.parent / "test.csv",
            "--format=json",
            ok=False,
        ).stdout
    )
    assert alone.keys() == {"path", "emotion", "familiarity", "probabilities"}
    assert [row.keys() == {"path", "error", "code"} for row in mixed] == [False, True, False, True] + [False] * 12
    assert mixed[2] == alone


def test_the_headline_is_the_none_row_and_only_usable_systems_are_saved(work):
    accuracy = results(work)["custom", "light", "none"]["accuracy"]
    assert re.match(
        rf"# .*\n\n.*normalisation none.*light {accuracy:.1f}", (work / "RESULTS.md").read_text(encoding="utf-8")
    )
    assert sorted(path.stem for path in (work / "models").iterdir()) == sorted(SAVED)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """70 s: anger on the left at 2 s and 62 s; sadness on the right at 3 s, and loud hum from 20 s to 40 s."""
    sides = np.random.default_rng(0).normal(0, 3e-4, (70 * 16_000, 2))
    for start, side, emotion in [(2, 0, "angry"), (3, 1, "sad"), (62, 0, "angry")]:
        speech = speak(2, emotion, 10 + start)
        sides[start * 16_000 :][: len(speech), side] += speech
    sides[20 * 16_000 : 40 * 16_000, 1] += 0.05 * np.sign(np.sin(2 * np.pi * 50 * np.arange(20 * 16_000) / 16_000))
    soundfile.write(path := tmp_path_factory.mktemp("call") / "call.wav", sides, 16_000)
    return path


def test_a_timeline_scores_the_sides_apart_and_ignores_hum(work, call, tmp_path):
    outputs = ["--labels", tmp_path / "labels.txt", "--plot", tmp_path / "plot.png"]
    text = emofactor("predict", work / "models/light.h5", call, "--timeline", "--format=csv", *outputs).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(round(float(row["start"])), row["channel"], row["emotion"] == "sad") for row in rows] == [
        (2, "1", False),
        (3, "2", True),
        (62, "1", False),
    ]
    assert re.match(rf"1\.\d+\t3\.\d+\t{rows[0]['emotion']} \(channel 1\)\n", (tmp_path / "labels.txt").read_text())
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_recording_gets_one_emotion_a_channel_and_noise_gets_none(work, call, tmp_path):
    model = package.load_model(work / "models/light.h5")
    assert model.predict_channels(call) == {side: model.predict(call, channel=side) for side in (1, 2)}
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 80_000), 16_000)
    for judge in (model.predict, model.timeline):
        with pytest.raises(UserError, match="no speech"):
            judge(tmp_path / "noise.wav")
    with pytest.raises(UserError, match="--channel"):
        model.timeline(call, model.enroll([work.parent / "neutral0.wav"]))


@pytest.mark.parametrize("seconds", [600, 30], ids=["held", "streamed"])
@pytest.mark.parametrize("command", ["predict", "predict --timeline", "enroll --channel 1", "adapt"])
def test_a_two_sided_call_is_decoded_once(work, call, tmp_path, monkeypatch, command, seconds):
    decoded = []
    read = sndfile._blocks
    monkeypatch.setattr(sndfile, "_blocks", lambda *given: (decoded.append(len(b)) or b for b in read(*given)))
    monkeypatch.setattr("emofactor.data.audio.MAX_UTTERANCE_SECONDS", seconds)
    name, *options = command.split()
    model = work / "models/light.h5"
    if name == "adapt":
        pool = listen(package.load_model(model).system, [Utterance("", str(call), "")], 1, whole=False)
        assert {example.utterance.channel for example in pool.examples} == {0, 1}
    else:
        here(name, model, call, *options, *(["--output", tmp_path / "p.h5"] if name == "enroll" else []))
    assert sum(decoded) == 70 * 16_000


def test_a_batch_gives_the_scores_of_the_adaptive_row(work):
    system = "light"
    table = work.parent / "test.csv"
    found = json.loads(
        emofactor("predict", work / f"models/{system}.h5", table, "--adaptive", "--format", "json").stdout
    )
    expected = stage_scores(work, system, "adaptive")
    assert_allclose(
        [list(row["probabilities"].values()) for row in found],
        [expected[Path(row["path"]).stem] for row in found],
        atol=1e-3,
    )


def test_predict_tells_a_recording_that_the_model_was_trained_on(work, study):
    said = emofactor("predict", work / "models/light.h5", study.rows[0][0], work.parent / "sad0.wav").stderr
    assert [study.rows[0][0] in line for line in said.splitlines() if "training set" in line] == [True]


def test_context_comes_from_near_neighbours_on_the_same_channel():
    spans = [(0, 2, 1), (2, 4, 1), (4, 6, 1), (2, 4, 2), (200, 202, 1)]
    sure, unsure = [0.9, 0.1], [0.45, 0.55]
    values = np.array([sure, unsure, sure, unsure, unsure])
    smoothed = [with_context(*np.array(spans[:count]).T, values[:count]) for count in range(1, 6)]
    assert np.argmax(smoothed, axis=1).tolist() == [0, 0, 0, 1, 1]


def test_a_recording_past_the_limit_is_refused_from_its_header(work, tmp_path):
    soundfile.write(path := tmp_path / "endless.au", np.zeros(10), 8000, "ULAW")
    with path.open("r+b") as file:
        file.seek(8)
        file.write(b"\xff" * 4)  # 'as long as the file', which is then made sparse
        file.truncate(25 * 3600 * 8000)
    with pytest.raises(UserError, match="limit of 24 hours"):
        package.load_model(work / "models/light.h5").predict(path)


def test_names_and_labels_stay_text(study, tmp_path):
    nasty = dict(
        zip(
            EMOTIONS,
            ["<script>alert(1)</script>", "=cmd|' /c calc'!a0", r"\input{x} 5% $a_$", "$(touch pwned)"],
            strict=True,
        )
    )
    table = write_table(
        tmp_path / "$(touch pwned) 'x'.csv", [[path, f"@{s}<b>", nasty[e]] for path, s, e in study.rows]
    )
    work = tmp_path / "`touch pwned` work"
    emofactor(*study.arguments(work), "--corpus", table, ok=False)  # two corpora
    emofactor(*[f"--corpus={table}" if "--corpus" in word else word for word in study.arguments(work)], cwd=tmp_path)
    page = (work / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search('<script|<b>|src="(?!data:)', page)
    printed = emofactor("predict", work / "models/ef-gb.h5", study.rows[3][0], "--format=csv").stdout
    for text in [printed, *(path.read_text(encoding="utf-8") for path in work.rglob("*.csv"))]:
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(text)) for cell in row)
    assert not list(tmp_path.rglob("pwned"))


def test_a_minute_of_padding_changes_nothing(work, tmp_path):
    model, (signal, rate) = package.load_model(work / "models/light.h5"), soundfile.read(work.parent / "sad0.wav")
    soundfile.write(tmp_path / "padded.wav", np.pad(signal, 40 * rate), rate)
    padded, plain = model.predict(tmp_path / "padded.wav"), model.predict(work.parent / "sad0.wav")
    assert padded.probabilities == pytest.approx(plain.probabilities)


@pytest.mark.parametrize("leak", [1, 0.01])
def test_a_channel_that_only_follows_the_other_is_no_second_speaker(work, tmp_path, leak):
    model, signal = package.load_model(work / "models/light.h5"), np.pad(speak(2, "sad", 20), 16_000)
    soundfile.write(path := tmp_path / "a.wav", np.c_[signal, leak * signal], 16_000)
    assert [segment.channel for segment in model.timeline(path)] == [1]
    soundfile.write(mono := tmp_path / "mono.wav", signal, 16_000)
    expected = model.predict(mono, model.enroll([mono])).probabilities
    assert model.predict(path, model.enroll([path])).probabilities == pytest.approx(expected, abs=0.05)


def test_a_profile_takes_only_one_speakers_neutral_speech(work, call, tmp_path):
    model, output = work / "models/light.h5", ["--output", tmp_path / "p.h5"]
    assert "labelled 'angry'" in emofactor("enroll", model, work.parent / "test.csv", *output, ok=False).stderr
    assert "names 4" in emofactor("enroll", model, work.parent / "train.csv", *output, ok=False).stderr
    assert "--channel" in emofactor("enroll", model, call, *output, ok=False).stderr
    assert not list(tmp_path.iterdir())


def test_arrays_and_file_objects_are_scored_like_their_file(work):
    model, path = package.load_model(work / "models/light.h5"), work.parent / "sad0.wav"
    expected, (integers, rate) = model.predict(path).probabilities, soundfile.read(path, dtype="int16")
    for array in (integers, integers / 32768, np.c_[integers, integers], np.array([integers] * 2), integers.tolist()):
        assert model.predict(array, sample_rate=rate).probabilities == pytest.approx(expected, abs=1e-4)
    with path.open("rb") as file:
        assert model.predict(file).probabilities == expected
    assert model.timeline(io.BytesIO(path.read_bytes())) == model.timeline(integers, sample_rate=rate)
    profiles = model.enroll([path]), model.enroll([integers], sample_rate=rate)
    assert model.predict(path, profiles[0]) == model.predict(path, profiles[1])


def test_a_pipe_is_read_once_for_both_of_its_channels(work):
    left, right = speak(2, "angry", 0, 4), speak(3, "sad", 0, 4)
    sides = np.c_[np.r_[left, 0 * right], np.r_[0 * left, right]]
    soundfile.write(content := io.BytesIO(), sides, 16_000, "ULAW", format="WAV")
    reading, writing = os.pipe()
    with ThreadPoolExecutor() as threads, open(reading, "rb") as pipe:
        threads.submit(lambda: (os.write(writing, content.getvalue()), os.close(writing)))
        assert list(package.load_model(work / "models/light.h5").predict_channels(pipe)) == [1, 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model, path: model.predict(np.ones(16_000)), "sample_rate"),
        (lambda model, path: model.predict(np.ones(16_000), 16_000), "sample_rate"),
        (lambda model, path: model.predict(np.ones(16_000), sample_rate=16), "outside"),
        (lambda model, path: model.predict(np.ones(16_000), sample_rate="16k"), "whole number"),
        (lambda model, path: model.predict(np.ones((9, 9, 9)), sample_rate=16_000), "dimensions"),
        (lambda model, path: model.predict(np.full(16_000, np.nan), sample_rate=16_000), "not numbers"),
        (lambda model, path: model.predict(path, sample_rate=8000), "own rate"),
        (lambda model, path: model.predict(None), "NoneType"),
        (lambda model, path: model.predict(io.StringIO("text")), "binary"),
        (lambda model, path: model.predict(path, "anna.h5"), "load_profile"),
        (lambda model, path: model.timeline(path, channel=0), "from 1"),
        (lambda model, path: model.timeline(path, channel=2), "no channel 2"),
        (lambda model, path: model.enroll(path), "list"),
        (lambda model, path: model.enroll(str(path)), "list"),
        (lambda model, path: model.enroll([]), "no recordings"),
    ],
)
def test_wrong_arguments_name_their_cause(work, call, cause):
    with pytest.raises(UserError, match=cause):
        call(package.load_model(work / "models/light.h5"), work.parent / "sad0.wav")

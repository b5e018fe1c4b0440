"""Batches from Python, and rows that are printed as they are done."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import emofactor
from emofactor import BadAudioError, ChannelsError, NoSpeechError, UserError
from emofactor.commands import predict
from emofactor.corpora.demo import speak
from emofactor.inference import batch
from emofactor.inference.recording import opened
from helpers import COMMAND, STORED, here, say, write_table

MODEL = STORED / "v1/model-light.h5"


@pytest.fixture(scope="module")
def model():
    return emofactor.load_model(MODEL, threads=2)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [say(folder / f"{who}{how}.wav", who, how, 0, 6) for who in (1, 2) for how in ("angry", "neutral", "sad")]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    sides = np.random.default_rng(0).normal(0, 3e-4, (7 * 16_000, 2))
    for side, speech in enumerate([speak(1, "angry", 0, 6), speak(2, "sad", 0, 6)]):
        sides[side * 56_000 :][: len(speech), side] += speech
    soundfile.write(path := tmp_path_factory.mktemp("call") / "call.wav", sides, 16_000)
    return path


@pytest.fixture
def printed(monkeypatch):
    texts = []
    monkeypatch.setattr(predict, "print_result", texts.append)
    return texts


def test_the_package_exports_its_types_without_loading_numpy():
    code = "import emofactor, sys; assert 'numpy' not in sys.modules and 'Segment' in dir(emofactor)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert [getattr(emofactor, name).__name__ for name in emofactor.__all__] == emofactor.__all__
    codes = [error.code for error in (UserError, BadAudioError, NoSpeechError, ChannelsError)]
    assert codes == ["bad_input", "bad_audio", "no_speech", "channels"]
    assert not hasattr(emofactor, "Scorer")


def test_a_batch_has_each_recordings_prediction_or_error(model, clips, call):
    with open(clips[0], "rb") as file:
        content = file.read()
    good = [clips[0], content, memoryview(content), io.BytesIO(content), soundfile.read(clips[0], dtype="int16")[0]]
    bad = ["gone.wav", b"no audio", np.random.default_rng(0).normal(0, 0.1, 48_000), call, None]
    found = model.predict_many(iter([*good, *bad]), sample_rate=16_000)
    assert found[:5] == [model.predict(content)] * 5
    assert list(map(type, found[5:9])) == [BadAudioError, BadAudioError, NoSpeechError, ChannelsError]
    assert isinstance(found[9], UserError)
    assert model.predict_many([call], channel=2) == [model.predict(call, channel=2)]
    assert model.predict_many([], adaptive=True) == []
    profile = model.enroll([content])
    assert model.predict_many(clips[1:2], profile=profile) == [model.predict(clips[1], profile)]


def test_an_adaptive_batch_is_the_commands(model, clips, tmp_path, printed):
    names = ["Anna", "anna ", "Anna", "", "", ""]
    table = write_table(tmp_path / "list.csv", zip(clips, names, strict=True), ["path", "speaker"])
    here("predict", MODEL, table, "--adaptive", "--format=jsonl")
    found = model.predict_many(clips, [*names[:3], None, np.nan, np.nan], adaptive=True)
    assert [own.probabilities for own in found] == [json.loads(line)["probabilities"] for line in printed]
    assert found != model.predict_many(clips, adaptive=True) != model.predict_many(clips)


def test_embeddings_are_what_the_model_classifies(model, clips):
    vectors = model.embed(clips)
    parts = np.hsplit(vectors, [len(model.system.classifier.fusion.scalings[0].mean)])  # it fuses two
    scores = model.system.score(parts).log_probabilities(model.system.scale, model.emotions)
    assert_allclose(np.exp(scores), [list(model.predict(clip).probabilities.values()) for clip in clips], atol=1e-5)
    with pytest.raises(BadAudioError, match=r"recordings\[1\]: the bytes"):
        model.embed([clips[0], b"no audio"])


def test_wrong_arguments_are_raised_and_not_returned(model, clips):
    for cause, call in {
        "list of recordings": lambda: model.predict_many(clips[0]),
        "embed takes a list": lambda: model.embed(b"RIFF"),
        "6 recordings and 1 speakers": lambda: model.predict_many(clips, ["anna"], adaptive=True),
        "speakers is a list": lambda: model.predict_many(clips, "abcdef"),
        "whole number from 1": lambda: model.predict_many(clips, channel=0),
        "threads is": lambda: emofactor.load_model(MODEL, threads=0),
        "frombuffer": lambda: model.predict(bytes(32_000), sample_rate=16_000),
    }.items():
        with pytest.raises(UserError, match=cause):
            call()


def test_csv_has_its_header_before_it_knows_of_sides_and_errors(clips, call, printed):
    with pytest.raises(UserError, match="1 of 3"):
        here("predict", MODEL, clips[0], call, "gone.wav", "--format=csv")
    assert [text.count("\n") for text in printed] == [1] * 5
    assert printed[0].startswith("path,emotion,")
    rows = list(csv.DictReader(printed))
    assert [(row["channel"], bool(row["error"])) for row in rows] == [
        ("", False),
        ("1", False),
        ("2", False),
        ("", True),
    ]


def test_a_tables_own_code_and_channel_keep_their_headings(clips, tmp_path, printed):
    table = write_table(
        tmp_path / "list.csv", [[clips[0], "A1", "web"], [__file__, "A2", "app"]], ["path", "code", "channel"]
    )
    with pytest.raises(UserError):
        here("predict", MODEL, table, "--column=channel=", "--format=json")
    rows = json.loads("".join(printed))
    assert [(row["code"], row["channel"], row.get("error_code")) for row in rows] == [
        ("A1", "web", None),
        ("A2", "app", "bad_audio"),
    ]


@pytest.mark.parametrize("adaptive", [[], ["--adaptive"]])
@pytest.mark.parametrize("form", predict.FORMATS)
def test_ctrl_c_prints_what_a_run_on_the_finished_recordings_would(clips, printed, monkeypatch, capsys, form, adaptive):
    here("predict", MODEL, *clips[:2], "--format", form, *adaptive)
    expected = "".join(printed)
    printed.clear()
    score_each = batch.score_each

    def interrupted(model, recordings, *others):
        yield from score_each(model, recordings[:2], *others)
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "score_each", interrupted)
    here("predict", MODEL, *clips, "--format", form, *adaptive)
    assert "".join(printed) == expected
    assert "the first 2 of 6 recordings are printed" in capsys.readouterr().err


def test_a_row_comes_while_the_next_recording_is_awaited_and_survives_ctrl_c(clips, tmp_path):
    os.mkfifo(pipe := tmp_path / "later.wav")
    command = [*COMMAND, "predict", MODEL, clips[0], pipe, "--format=jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with open(pipe, "wb"):
            first = json.loads(process.stdout.readline())
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        said = process.stderr.read()
    assert first["emotion"]
    assert "the first 1 of 2" in said


def test_a_stopped_batch_leaves_its_recordings_unfinished(model, clips):
    stop = threading.Event()
    stop.set()
    with opened(clips[0], stop=stop) as audio, pytest.raises(CancelledError):
        model.sides_of(audio)

"""What `predict` and `enroll` print."""

import csv
import io
import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from emofactor import UserError, load_model
from emofactor.corpora.demo import speak
from emofactor.data.utterance import Utterance
from emofactor.inference import inputs, output
from emofactor.inference.layout import Layout
from helpers import STORED, emofactor

MODEL = STORED / "v1/model-light.h5"
RECORD = {"path": "a.wav", "emotion": "sad", "probabilities": {"sad": 0.75, "calm": 0.25}}


@pytest.fixture
def clip(tmp_path):
    soundfile.write(tmp_path / "a.wav", speak(1, "neutral", 0, 6), 16_000)
    return tmp_path / "a.wav"


def render(records, emotions, form):
    headings = [name for name, _ in records[0].get("columns", ())]
    text = io.StringIO()
    with output.record_writer(form, Layout(records[0], list(emotions), (), headings), text.write) as write:
        for record in records:
            write(record)
    return text.getvalue()


def rendered(records, emotions=("sad", "calm")):
    """The cells of the CSV, which the table must have too. Only the CSV has an error column that is empty."""
    rows = list(csv.reader(io.StringIO(render(records, emotions, "csv"))))
    assert rows[0][-1] == "error"
    if not any("error" in record for record in records):
        rows = [row[:-1] for row in rows]
    assert [line.split() for line in render(records, emotions, "table").splitlines()] == [
        list(filter(None, row)) for row in rows
    ]
    return rows


def test_a_tables_columns_are_neither_lost_nor_doubled():
    columns = (("Emotion", "calm"), ("input_emotion", "x"), ("sad", "-0.5"), ("error", "none"), ("language", "de"))
    records = [RECORD | {"columns": columns}]
    names = ["input_input_Emotion", "input_emotion", "input_sad", "input_error", "language"]
    cells = ["calm", "x", "-0.5", "none", "de"]
    assert rendered(records) == [["path", "emotion", "sad", "calm", *names], ["a.wav", "sad", "0.75", "0.25", *cells]]
    assert json.loads(render(records, ["sad", "calm"], "json")) == [RECORD | dict(zip(names, cells, strict=True))]


def test_a_class_named_like_a_field_has_a_column_of_its_own():
    probabilities = {"emotion": 0.45, "path": 0.25, "error": 0.15, "p_path": 0.15}
    records = [{"path": "a", "emotion": "emotion", "probabilities": probabilities}, {"path": "b", "error": "bad"}]
    assert rendered(records, probabilities) == [
        ["path", "emotion", "p_emotion", "p_p_path", "p_error", "p_path", "error"],
        ["a", "emotion", "0.45", "0.25", "0.15", "0.15", ""],
        ["b", "", "", "", "", "", "bad"],
    ]


def test_familiarity_and_a_row_for_each_channel():
    left, right = (RECORD | {"familiarity": 0.25, "channel": channel} for channel in (1, 2))
    assert rendered([left, right])[::2] == [
        ["path", "channel", "emotion", "familiarity", "sad", "calm"],
        ["a.wav", "2", "sad", "0.25", "0.75", "0.25"],
    ]
    tally = output.Tally()
    tally.add([left, right])
    tally.raise_failures()
    tally.add([{"error": "a"}])
    with pytest.raises(UserError, match=r"^1 of 2 got no emotion:\n  a$"):
        tally.raise_failures()


def test_predict_keeps_each_row_in_its_place(clip, tmp_path):
    (tmp_path / "calls.csv").write_text(
        "Datei,client,date,channel,emotion\na,007,2026-01-02,left,calm\na,8,2026-01-03,third,sad\ngone,9,,,=1+1\n"
    )
    done = emofactor("predict", MODEL, tmp_path / "calls.csv", "--column", "path=Datei", "--format=csv", ok=False)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["Datei"], row["client"], row["date"], row["input_emotion"], not row["error"]) for row in rows] == [
        ("a", "007", "2026-01-02", "calm", True),
        ("a", "8", "2026-01-03", "sad", False),
        ("gone", "9", "", "'=1+1", False),
    ]
    assert (rows[0]["path"], rows[0]["channel"]) == (str(clip), "1")
    assert "2 of 3 got no emotion" in done.stderr


def test_a_table_without_a_known_path_column_is_no_list_of_paths(clip, tmp_path):
    (tmp_path / "list.csv").write_text("Datei;Wer\na.wav;Anna\n")
    (entry,) = inputs.expand(str(tmp_path / "list.csv"), False)
    assert "--column path=" in entry.error


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_results_that_do_not_fit_the_disk_are_an_error(tmp_path, unbuffered):
    code = "from emofactor.commands.printing import print_result; print_result('row' * 100)"
    with (tmp_path / "out.csv").open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-B", "-c", code],
            stdout=file,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert done.returncode == 1
    assert b"UserError: cannot write the results" in done.stderr.splitlines()[-1]


def test_the_same_audio_counts_once(clip, tmp_path):
    samples = soundfile.read(clip, dtype="int16")[0]
    soundfile.write(tmp_path / "copy.flac", samples, 16_000)
    done = emofactor("enroll", MODEL, clip, clip, tmp_path / "copy.flac", "--output", tmp_path / "p.h5")
    assert "a profile from 1 recording" in done.stderr
    assert "copy.flac is the same audio as" in done.stderr
    soundfile.write(twice := tmp_path / "twice.wav", np.r_[samples, samples[::-1]], 16_000)
    half = len(samples) / 16_000
    spans = [Utterance("", str(twice), "", end=end) for end in (half, 2 * half, half)]
    assert load_model(MODEL).enroll(spans).recordings == 2


def test_labels_and_plot_cannot_be_one_file(clip, tmp_path):
    options = ["--timeline", "--labels", "x.svg", "--plot", tmp_path / "x.svg"]
    assert "same file" in emofactor("predict", MODEL, clip, *options, ok=False, cwd=tmp_path).stderr
    assert not (tmp_path / "x.svg").exists()

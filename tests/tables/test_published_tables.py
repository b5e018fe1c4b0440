"""Tables as corpora and annotation tools write them."""

import json

import numpy as np
import pytest
import soundfile

from emofactor import UserError
from emofactor.corpora import custom
from emofactor.data import datadir
from emofactor.tables import table
from emofactor.util.text import read_text

LABELS = {"mapping": {}}
HEAD = "path,speaker,emotion"
SPANS = [("a.wav", "03", "sad", 0.5, 1.5), ("a.wav", "08", "angry", 2, 3.25)]
WHOLE = [("a.wav", "03", "sad", 0, None), ("b.1.wav", "08", "angry", 0, None)]
NEMO = [
    {"audio_filepath": "a.wav", "offset": 0.5, "duration": 1, "label": "sad", "speaker": "03"},
    {"audio_filepath": "a.wav", "offset": 2, "duration": 1.25, "label": "angry", "speaker": "08"},
]
SPEECHBRAIN = {
    "x": {"wav": {"file": "{data_root}/a.wav", "start": 4000, "stop": 12000}, "emo": "sad", "spk_id": "03"},
    "y": {"wav": {"file": "{data_root}/a.wav", "start": 16000, "stop": 26000}, "emo": "angry", "spk_id": "08"},
}


def timed(header, first, second):
    return f"{HEAD},{header}\na.wav,03,sad,{first}\na.wav,08,angry,{second}\n"


WITH_SPANS = {
    "audformat.csv": timed(
        "start,end", "0 days 00:00:00.500000,0 days 00:00:01.5", "0 days 00:00:02,0 days 00:00:03.25"
    ),
    "iso.csv": timed("start,end", "PT0.5S,P0DT0H0M1.5S", "PT2S,PT3.25S"),
    "units.csv": timed("start,end", "500 ms,1.5s", "2 sec,3250ms"),
    "onset.csv": timed("onset_s,offset_s", "0.5,1.5", "2,3.25"),
    "offset.csv": timed("offset,duration", "0.5,1", "2,1.25"),
    "samples.csv": timed("start_sample,end_sample", "4000,12000", "16000,26000"),
    "speechbrain.csv": timed("duration,start,stop", "1.0,4000,12000", "1.25,16000,26000"),
    "speechbrain-chunks.csv": timed("duration,start,stop", "4,4000,12000", "4,16000,26000"),
    "ms-by-duration.csv": timed("duration,start,stop", "1.0,500,1500", "1.25,2000,3250"),
    "elan-msec.csv": timed("Begin Time - msec,End Time - msec,Duration - msec", "500,1500,1000", "2000,3250,1250"),
    "elan.txt": '"#file:///C:/study/a.wav -- offset: 0, duration: 00:00:04.000 / 4.000 / 4000"\n\n'
    "Begin Time - PAL\tBegin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\tEnd Time - ss.msec"
    "\temotion\tspeaker\tFile\tFile Path\n"
    "00:00:00:12\t00:00:00.500\t0.5\t00:00:01.500\t1.5\tsad\t03\ta.eaf\tC:\\study\\a.eaf\n"
    "00:00:02:00\t00:00:02.000\t2.0\t00:00:03.250\t3.25\tangry\t08\ta.eaf\tC:\\study\\a.eaf\n",
    "a.Table": "tmin\ttier\ttext\ttmax\n0.5\t03\tsad\t1.5\n2\t08\tangry\t3.25\n".encode("utf-16"),
    "nemo.json": "".join(json.dumps(entry) + "\n" for entry in NEMO),
    "array.json": json.dumps(NEMO, indent=1),
    "speechbrain.json": json.dumps(SPEECHBRAIN, indent=2),
}
WITHOUT_SPANS = {
    "audformat.csv": "file,start,end,speaker,emotion\na.wav,0 days,NaT,03,sad\nb.1.wav,0 days,,08,angry\n",
    "no-extensions.csv": f"{HEAD}\nA,03,sad\n./b.1,08,angry\n",
    "data-root.csv": "ID,duration,wav,spk_id,emo\n1,4,$data_root/a.wav,03,sad\n2,1,$data_root/b.1.wav,08,angry\n",
    "not-times.csv": f"{HEAD},age,from,date,time,reaction time,beginner\n"
    "a.wav,03,sad,20-30,+4930123456,2026-01-02,14:30,1.2,1\nb.1.wav,08,angry,30-40,+4930654321,2026-01-03,9:05,0.8,0\n",
}


@pytest.fixture
def read(tmp_path):
    for name, seconds in [("a.wav", 4), ("b.1.wav", 1)]:
        soundfile.write(tmp_path / name, np.zeros(8000 * seconds), 8000)

    def read(content, name="list.csv", **columns):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return custom.read(tmp_path / name, LABELS, False, columns)

    return read


def seen(listing):
    assert not listing.problems
    return [(u.path.rpartition("/")[2], u.speaker, u.emotion, u.start, u.end) for u in listing.utterances]


@pytest.mark.parametrize("name", WITH_SPANS)
def test_each_tools_spans_for_training_and_prediction(read, tmp_path, name):
    assert seen(read(WITH_SPANS[name], name)) == SPANS
    rows, _ = table.read_rows(tmp_path / name)
    assert [(u.path, u.start, u.end) for u in rows] == [(str(tmp_path / "a.wav"), *span[3:]) for span in SPANS]


@pytest.mark.parametrize("name", WITHOUT_SPANS)
def test_whole_files(read, name):
    assert seen(read(WITHOUT_SPANS[name], name)) == WHOLE


def test_msp_podcast_as_it_is_unpacked(read, tmp_path):
    rows = [("N", "Train"), ("A", "Development"), ("U", "Test1"), ("S", "Test2"), ("X", "Train")]
    for folder in ("Audios", "Labels"):
        (tmp_path / folder).mkdir()
    lines = ["FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set"]
    for n, (letter, split) in enumerate(rows):
        (tmp_path / f"Audios/MSP_{n}.wav").touch()
        lines.append(f"MSP_{n}.wav,{letter},2.2,4.0,2.6,{n},Male,{split}")
    listing = read("\n".join(lines), "Labels/labels_consensus.csv")
    assert [(u.emotion, u.split) for u in listing.utterances] == [
        ("neutral", "train"),
        ("angry", "train"),
        ("surprised", "test"),
        ("sad", "test"),
    ]
    assert listing.utterances[3].path == str(tmp_path / "Audios/MSP_3.wav")
    assert "tie on 1 of 5" in listing.notes[-1]


def test_numbered_tests_without_a_training_split_are_folds(read):
    listing = read(f"{HEAD},split\na.wav,03,sad,Test1\nb.1.wav,08,angry,Test2\n")
    assert [u.split for u in listing.utterances] == ["test1", "test2"]


def test_a_name_that_fits_two_files_is_refused(read, tmp_path):
    (tmp_path / "a.mp3").touch()
    (problem,) = read(WITHOUT_SPANS["no-extensions.csv"]).problems
    assert "a.mp3 or " in problem


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("from,to", "0.5,1.5"),
        ("Startzeit,Endzeit", "0.5,1.5"),
        ("開始,終了", "0.5,1.5"),
        ("clipStart,clipEnd", "0.5,1.5"),
        ("start_min,end_min", "0.01,0.02"),
        ("Begin Time - PAL,End Time - PAL", "00:00:00:12,00:00:01:12"),
        ("alku,loppu", "0:00.5,0:01.5"),
        ("when", "0:01-0:02"),
        ("timestamp", "1.5"),
        ("offset", "1.5"),
    ],
)
def test_times_that_are_not_understood_are_refused(read, header, cells):
    text = f"{HEAD},{header}\na.wav,03,sad,{cells}\n"
    with pytest.raises(UserError, match="--column start= "):
        read(text)
    assert seen(read(text, start=None)) == WHOLE[:1]


def test_regions_in_a_cell_are_refused(read, tmp_path):
    with pytest.raises(UserError, match="JSON"):
        read(f'{HEAD}\na.wav,03,"[{{""start"": 1, ""end"": 2, ""labels"": [""sad""]}}]"\n')
    with pytest.raises(UserError, match="JSON"):
        table.read_rows(tmp_path / "list.csv")


def test_the_times_of_an_episode_are_not_a_clips(read):
    text = f'{HEAD},StartTime,EndTime\na.wav,03,sad,"00:10:01,000","00:10:05,000"\nb.1.wav,08,angry,0.7,1.7\n'
    with pytest.raises(UserError, match=r"already cut.*--column start="):
        read(text)
    assert seen(read(text, start="")) == WHOLE


def test_spans_that_start_just_past_the_end_are_refused(read, tmp_path):
    length = soundfile.info(tmp_path / "a.wav").duration
    with pytest.raises(UserError, match="past the ends"):
        read(timed("start,end", f"{length},{length + 0.2}", f"{length + 0.2},{length + 0.4}"))


def test_any_heading_can_be_named(read):
    text = "Studie 3\nDatei;Wer;Gefühl;emotion;von (ms);bis\na.wav;03;sad;x;500;1500\na.wav;08;angry;y;2000;3250\n"
    names = {"path": "datei", "speaker": "Wer", "emotion": "Gefühl", "start": "von (ms)", "end_ms": "bis"}
    listing = read(text, **names)
    assert seen(listing) == SPANS
    assert listing.utterances[0].columns == (("emotion", "x"),)
    with pytest.raises(UserError, match="no column 'Sprecher'; its columns are: Datei, Wer"):
        read(text, **names | {"speaker": "Sprecher"})
    with pytest.raises(UserError, match="did you mean 'speaker'"):
        read(text, speakr="Wer")


def test_other_columns_survive_a_data_directory(read, tmp_path):
    listing = read(f',{HEAD},Sex,note,note\n0,a.wav,03,sad, f ,"said ""no""\n怒",2\n1,b.1.wav,08,angry,m,,\n')
    assert listing.utterances[0].columns == (("column_1", "0"), ("Sex", "f"), ("note", 'said "no" 怒'), ("note_7", "2"))
    for name, text in datadir.render(listing.utterances).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert datadir.read(tmp_path).utterances == listing.utterances


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp932", "怒り 悲しみ 平静"),
        ("cp932", "喜び 驚き 恐れ 嫌悪 中立"),
        ("cp1252", "Ärger Trauer neutral"),
        ("cp1252", "colère dégoût joie"),
        ("utf-8", "怒 喜 哀"),
        ("utf-8", "½ ± ’"),
    ],
)
@pytest.mark.parametrize("rows", [12, 300])
def test_excels_encodings_are_read_and_named(tmp_path, encoding, words, rows):
    labels = words.split()
    text = HEAD + "".join(f"\n../clips/03a{n:02}Wa.wav,03,{labels[n // 2 % len(labels)]}" for n in range(rows))
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    notes = []
    assert read_text(tmp_path / "list.csv", notes.append) == text
    assert [encoding in note for note in notes] == [True] * (encoding != "utf-8")

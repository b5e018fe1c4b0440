"""Tables, folders and Kaldi data directories, in the forms in which people save them."""

import csv
import io
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emofactor import UserError
from emofactor.corpora import custom
from emofactor.data import datadir
from emofactor.data.utterance import Utterance
from emofactor.system import settings
from emofactor.tables import table
from helpers import emofactor, say, write_table

LABELS = settings.load().reading
CLEAN = "path,speaker,emotion,start,end\nclips/a.wav,03,sad,0.5,1.5\nclips/Bä.wav,NA,très fâché,,\n"
EXPECTED = [("a.wav", "03", "sad", 0.5, 1.5), ("Bä.wav", "NA", "très fâché", 0, None)]
FORMS = {
    "clean": CLEAN,
    "german excel": "\ufeff" + CLEAN.replace(",", ";").replace(".5", ",5").replace("\n", "\r\n") + ";;;;\r\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and empty rows": "My study, 2026\n,,\n\n" + CLEAN.replace("1.5\n", "1.5\n\n,,,,\n"),
    "typed": CLEAN.replace(",", " , ")
    .replace("sad", "SAD\xa0")
    .replace("path", "File Name")
    .replace("start", "Start (s)"),
    "windows paths": CLEAN.replace("clips/a", "CLIPS\\a"),
    "decomposed": CLEAN.replace("ä", "a\u0308").replace("è", "e\u0300"),
    "quoted comma": CLEAN.replace("0.5", '"0,5"'),
    "elan": CLEAN.replace("start,end", "Begin Time,End Time"),
    "duration": CLEAN.replace("start,end", "start_s,duration").replace("1.5", "1"),
    "clock times": CLEAN.replace("0.5", "0:00:00.5").replace("1.5", "0:01.5"),
    "pasted twice": CLEAN + CLEAN,
    "full-width digits": CLEAN.replace("0.5", "０．５"),
    "cp1252": CLEAN.encode("cp1252"),
    "milliseconds": CLEAN.replace("start,end", "start_ms,End (ms)").replace("0.5", "500").replace("1.5", "1500"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.wav", "Bä.wav"):
        (tmp_path / "clips" / name).touch()
    return tmp_path


def read(folder, content, name="list.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return custom.read(folder / name, LABELS, False)


def seen(listing, folder):
    assert not listing.problems
    return [(u.path.removeprefix(f"{folder}/clips/"), u.speaker, u.emotion, u.start, u.end) for u in listing.utterances]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_the_same(folder, form):
    assert seen(read(folder, FORMS[form]), folder) == EXPECTED


def test_a_workbook_with_a_cover_sheet(folder):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet()
    for row in [
        ["Recordings"],
        [],
        ["Path", "Speaker", "Emotion", "Start", "End"],
        ["clips/a.wav", "03", "sad", 0.5, 1.5],
        ["clips/Bä.wav", 7, 1],
    ]:
        sheet.append(row)
    book.save(folder / "list.xlsx")
    assert seen(table.read(folder / "list.xlsx"), folder) == [EXPECTED[0], ("Bä.wav", "7", "1", 0, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16-le"), "not text in a known encoding"),
        (CLEAN.replace("speaker", "who"), "no 'speaker' column"),
        (CLEAN.replace("start", "Emotion"), "two 'emotion' columns"),
        (CLEAN.replace("sad", '"sad'), "never closed"),
        (CLEAN.replace("start,end", "start_frame,end_frame"), "in seconds"),
        (CLEAN.replace("end", "until"), "both a 'start' and"),
        ("a.wav,03,sad\n", "no header row"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_an_unreadable_table_names_the_cause(folder, content, message):
    with pytest.raises(UserError, match=message):
        read(folder, content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("clips/Bä.wav,NA,sad,,", "conflicting labels"),
        ("clips/a.wav,03,sad,0,5,1,5", "more cells"),
        ("clips/a.wav,03,sad,2,1", "not after its start"),
        ("clips/a.wav,03,sad,NaN,1", "its start is 'NaN'"),
        (",03,sad,,", "no path"),
    ],
)
def test_a_bad_row_is_named(folder, row, message):
    (problem,) = read(folder, CLEAN + row).problems
    assert message in problem
    assert " 4" in problem


def test_a_relative_path_starts_at_the_list_or_here_but_not_at_both(folder, monkeypatch):
    (folder / "lists").mkdir()
    monkeypatch.chdir(folder)
    assert seen(read(folder, CLEAN, "lists/list.csv"), folder) == EXPECTED
    say(folder / "lists" / "clips" / "a.wav", 1, "sad", 0)
    assert "two different files" in read(folder, CLEAN, "lists/list.csv").problems[0]


def test_speakers_that_differ_in_case_are_one_and_labels_are_mapped(folder):
    write_table(folder / "list.csv", [["clips/a.wav", "anna", "Wut"], ["clips/Bä.wav", "Anna", "sad"]])
    found = custom.read(folder / "list.csv", LABELS | {"mapping": {"wut": "angry"}}, False).utterances
    assert [(u.speaker, u.emotion) for u in found] == [("Anna", "angry"), ("Anna", "sad")]


@pytest.mark.parametrize("layout", ["{emotion}/{speaker}", "{speaker}/{emotion}"])
def test_folders_in_either_order(tmp_path, layout):
    for speaker, emotion in [("03", "Sad"), ("NA", "odd")]:
        say(tmp_path / layout.format(speaker=speaker, emotion=emotion) / "1.wav", 1, "sad", 0).with_name(
            "._1.wav"
        ).touch()
    found = custom.read(tmp_path, LABELS, False).utterances
    assert sorted((u.speaker, u.emotion) for u in found) == [("03", "sad"), ("NA", "odd")]
    assert len({u.id for u in found}) == 2


def test_a_data_directory_edited_on_windows(folder):
    files = {
        "wav.scp": "r2\tclips\\Bä.wav\nr1  clips/a.wav",
        "segments": "u/1 r1 0,5 1,5\nu/2 r2 0 -1",
        "utt2spk": "u/2 NA\n\nu/1 03 ",
        "utt2emo": "u/1 Sad\nu/2 très fâché",
    }
    for name, text in files.items():
        (folder / name).write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    assert seen(datadir.read(folder), folder) == EXPECTED


def test_a_command_in_wav_scp_runs_only_when_allowed(study, tmp_path):
    utterances = [
        Utterance(f"u{n}", f"touch ran; cat '{path}'", speaker, emotion, command_folder=".")
        for n, (path, speaker, emotion) in enumerate(study.rows)
    ]
    for name, text in datadir.render(utterances).items():
        (tmp_path / name).write_text(text)
    assert "--allow-pipes" in emofactor("validate", tmp_path, ok=False, cwd=tmp_path).stderr
    assert not (tmp_path / "ran").exists()
    assert "48 recordings" in emofactor("validate", tmp_path, "--allow-pipes", cwd=tmp_path).stdout
    assert (tmp_path / "ran").exists()


def test_validation_tells_every_problem_at_once(study, tmp_path):
    (tmp_path / "empty.wav").touch()
    twin = tmp_path / "twin.wav"
    twin.write_bytes((study.folder / study.rows[0][0]).read_bytes())
    lonely = [[say(tmp_path / f"{take}.wav", 9, "sad", take), "09", "lonely"] for take in range(4)]
    rows = [
        *study.rows,
        *lonely,
        ["gone.wav", "01", "sad"],
        ["empty.wav", "01", "rare"],
        [twin, "02", "angry"],
        [study.rows[1][0], "01", "sad"],
    ]
    message = emofactor("validate", write_table(tmp_path / "list.csv", rows), ok=False).stderr
    for problem in [
        "gone.wav: it cannot be read",
        "empty.wav: the file is empty",
        "both sides of a fold",
        "conflicting labels",
        "'rare' is too small",
        "'lonely' has only one speaker",
    ]:
        assert problem in message


def test_validation_prints_hours_speakers_and_classes(study):
    assert emofactor("validate", study.table).stdout.splitlines() == [
        "list.csv: 48 recordings, 0.01 hours, 4 speakers (01, 02, 03, 04)",
        "  classes (4): angry 12, happy 12, neutral 12, sad 12",
    ]


WORDS = st.text("abé怒0;,\"'$|=\\", min_size=1, max_size=6)


@given(
    st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"])
)
def test_any_labels_survive_a_table_and_a_data_directory(tmp_path_factory, labels, separator, line_end):
    folder, text = tmp_path_factory.mktemp("list"), io.StringIO()
    rows = [(f"/audio/{n} x.wav", *pair, n / 7, n + 1) for n, pair in enumerate(labels)]
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(
        [("path", "speaker", "emotion", "start", "end"), *rows]
    )
    utterances = read(folder, text.getvalue()).utterances
    assert [(u.path, u.speaker, u.emotion, u.start, u.end) for u in utterances] == rows
    for name, content in datadir.render(utterances).items():
        (folder / name).write_text(content, encoding="utf-8")
    assert datadir.read(folder).utterances == utterances


@given(st.binary(max_size=60) | st.text('a1.,;" \n:-', max_size=60).map(str.encode))
def test_parsers_meet_any_bytes_with_rows_or_a_message(tmp_path_factory, junk):
    folder = tmp_path_factory.mktemp("junk")
    for name in ("wav.scp", "segments", "utt2spk", "utt2columns", "settings.yaml"):
        (folder / name).write_bytes(junk)
    tables = (lambda: read(folder, CLEAN.encode() + junk), lambda: read(folder, junk, "list.json"))
    for parse in (*tables, lambda: datadir.read(folder)):
        with suppress(UserError):
            assert all(u.id and u.path for u in parse().utterances)
    with suppress(UserError):
        assert settings.load(folder / "settings.yaml") == settings.load()


def test_rows_that_differ_only_in_unknown_columns_are_not_merged(folder):
    listing = read(folder, "path,speaker,emotion,alku\nclips/a.wav,03,sad,0\nclips/a.wav,03,sad,5\n")
    assert "listed twice" in listing.problems[0]
    assert listing.notes == ["these columns of list.csv are not used for training: alku"]


def test_recordings_on_a_second_sheet_are_not_dropped(folder):
    book = openpyxl.Workbook()
    book.active.append(["path", "speaker", "emotion", "language"])
    book.create_sheet().append(["path", "speaker", "emotion"])
    book.save(folder / "list.xlsx")
    with pytest.raises(UserError, match="several sheets"):
        table.read(folder / "list.xlsx")


def test_train_and_test_folders_are_a_split_not_speakers(tmp_path):
    for name in ("Train/sad/03/1.wav", "test/sad/08/2.wav"):
        say(tmp_path / name, 1, "sad", 0).with_suffix(".xyz").touch()
    listing = custom.read(tmp_path, LABELS, False)
    assert [(u.split, u.speaker) for u in listing.utterances] == [("train", "03"), ("test", "08")]
    assert "2 .xyz" in listing.notes[0]

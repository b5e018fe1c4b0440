import pytest

from emofactor.corpora import custom
from emofactor.tables import raters, table

# Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011), example C: four observers, twelve units.
OBSERVERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
UNITS = list(zip(*OBSERVERS, strict=True))
WIDE = "path,speaker,Rater 1,rater_2,rater3,Rater D\n" + "".join(
    f"{n}.wav,s,{','.join(unit).replace('.', 'NA')}\n" for n, unit in enumerate(UNITS)
)
LONG = "path,speaker,emotion,annotator_id,confidence\n" + "".join(
    f"{n}.wav,s,{value},{rater},{rater}\n"
    for rater, values in enumerate(OBSERVERS)
    for n, value in enumerate(values)
    if value != "."
)


@pytest.fixture
def read(tmp_path):
    def read(text, mapping=None, **columns):
        (tmp_path / "list.csv").write_text(text)
        return custom.read(tmp_path / "list.csv", {"mapping": mapping or {}}, False, columns)

    return read


def test_alpha_is_the_published_one():
    assert raters.alpha([value for value in unit if value != "."] for unit in UNITS) == pytest.approx(0.743, abs=5e-4)
    assert raters.alpha(zip("0100000010", "1110010000", strict=True)) == pytest.approx(0.095, abs=5e-4)  # example A
    assert raters.alpha(["aa", "aaa", "b"]) is None


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["a column each", "a row each"])
def test_the_vote_the_tie_and_alpha(read, text):
    listing = read(text)
    assert not listing.problems
    assert {int(u.id): u.emotion for u in listing.utterances} == {
        n: winner for n, winner in enumerate("12332-412513") if winner != "-"
    }
    assert "alpha is 0.743 (nominal; 11 recordings" in listing.notes[-2]
    assert "tie on 1 of 12" in listing.notes[-1]
    assert listing.notes[-1].endswith(": 5.wav")


def test_labels_are_mapped_before_the_vote(read):
    text = "path,speaker,Ann,Bo,Cy\na.wav,s,Happy,excited,sad\n"
    assert not read(text, raters=["Ann", "Bo", "Cy"]).utterances
    listing = read(text, {"excited": "happy"}, raters="Ann, Bo, Cy")
    assert [u.emotion for u in listing.utterances] == ["happy"]
    assert not any("mapping" in note for note in listing.notes)


def test_an_emotion_column_settles_a_tie(read):
    listing = read("path,speaker,emotion,rater1,rater2\na.wav,s,sad,sad,calm\nb.wav,s,,calm,calm\n")
    assert [u.emotion for u in listing.utterances] == ["sad", "calm"]


def test_a_rater_has_one_vote(read):
    text = "path,speaker,emotion,rater\na.wav,s,sad,x\na.wav,s,sad,X\na.wav,s,calm,y\n"
    assert "tie on 1 of 1" in read(text).notes[-1]
    assert "rows 4 and 5: conflicting labels" in read(text + "a.wav,s,sad,y\n").problems[0]
    assert "speaker 's' and 't'" in read(text + "a.wav,t,sad,z\n").problems[0]


def test_prediction_keeps_every_row(tmp_path):
    for text in (WIDE, LONG):
        (tmp_path / "list.csv").write_text(text)
        rows, _ = table.read_rows(tmp_path / "list.csv")
        assert [[cell for _, cell in u.columns] for u in rows] == [
            line.split(",")[1:] for line in text.splitlines()[1:]
        ]

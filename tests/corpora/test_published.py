"""The readers of CREMA-D, BanglaSER and the listed corpora, on their layouts. Readers open no audio."""

from collections import Counter

import pytest
import yaml

from emofactor.corpora import banglaser, cremad, published, ravdess
from emofactor.util.errors import UserError
from emofactor.util.resources import CONF

BANGLA = [f"{int(a):02}/03-01-0{e}-01-0{s}-01-{a}.wav" for e in "12345" for s in "123" for a in ("01", "34")]
RAVDESS = [f"Actor_01/03-01-0{e}-01-0{s}-01-01.wav" for e in "12345678" for s in "12"]


def layout(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"RIFF")
    return root


def test_cremad_prefers_wav_and_names_the_faulty_recordings_that_it_leaves_out(tmp_path):
    good = ["1001_DFA_ANG_XX", "1001_IEO_FEA_HI", "1040_ITH_SAD_X", "1006_TIE_SAD_XX"]
    bad = ["1076_MTI_SAD_XX", "1006_TIE_HAP_XX", "1006_TIE_NEU_XX"]
    listing = cremad.read(layout(tmp_path, [f"Audio{k.upper()}/{n}.{k}" for n in good + bad for k in ("mp3", "wav")]))
    assert sorted((u.speaker, u.emotion, u.path[-3:]) for u in listing.utterances) == [
        ("1001", "angry", "wav"),
        ("1001", "fearful", "wav"),
        ("1006", "sad", "wav"),
        ("1040", "sad", "wav"),
    ]
    assert all(name in listing.notes[0] for name in bad)


def test_banglaser_has_its_own_emotion_codes(tmp_path):
    found = banglaser.read(layout(tmp_path, [*BANGLA, "15/01-01-04-02-03-01-15.opus"])).utterances
    codes = {"01": "happy", "02": "sad", "03": "angry", "04": "surprised", "05": "neutral"}
    assert {(u.id[6:8], u.emotion) for u in found} == set(codes.items())
    assert Counter(u.speaker for u in found) == {"01": 15, "34": 15, "15": 1}


def test_banglaser_keeps_the_recording_of_actor_19_that_has_the_name_of_one_of_actor_3(tmp_path):
    names = [f"Actor {a}/03-01-05-01-01-0{repetition}-{a}.wav" for a in ("03", "19") for repetition in "12"]
    namesakes = [f"Actor {a}/03-01-05-01-01-03-03.wav" for a in ("03", "19")]
    listing = banglaser.read(layout(tmp_path, names + namesakes))
    assert {u.path: u.speaker for u in listing.utterances} == {str(tmp_path / n): n[6:8] for n in names + namesakes}
    assert len({u.id for u in listing.utterances}) == 6
    assert "folder of actor 19" in listing.notes[0]


def test_folders_of_emotion_codes_are_not_taken_for_actors(tmp_path):
    names = [f"0{e}/03-01-0{e}-01-03-01-0{a}.wav" for e in "123" for a in "123"]
    assert all(u.speaker == u.id[-2:] for u in banglaser.read(layout(tmp_path, names)).utterances)


def test_a_namesake_with_other_content_is_named_and_a_true_copy_is_not(tmp_path):
    layout(tmp_path, ["1001_DFA_ANG_XX.wav", "again/1001_DFA_ANG_XX.wav"])
    assert not cremad.read(tmp_path).notes
    (tmp_path / "again/1001_DFA_ANG_XX.wav").write_bytes(b"RIFF, but other audio")
    assert "again/1001_DFA_ANG_XX.wav" in cremad.read(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("reader", "names", "other"),
    [
        (ravdess, BANGLA, "BanglaSER"),
        (ravdess, BANGLA + RAVDESS, "BanglaSER"),
        (banglaser, RAVDESS[:10], "RAVDESS"),
        (banglaser, BANGLA + RAVDESS, "RAVDESS"),
    ],
)
def test_neither_reader_takes_the_other_corpus(reader, names, other, tmp_path):
    with pytest.raises(UserError, match=other):
        reader.read(layout(tmp_path, names))


def test_a_listed_corpus_gets_the_language_of_its_entry(tmp_path):
    entry = yaml.safe_load((CONF / "corpora.yaml").read_text(encoding="utf-8"))["corpora"]["ased"]
    with pytest.raises(UserError, match=r"no list\.csv"):
        published.read(entry, layout(tmp_path, ["sad/a.opus"]))
    (tmp_path / "list.csv").write_text("path,speaker,emotion\nsad/a.opus,03,sad\n")
    assert [(u.speaker, u.emotion, u.language) for u in published.read(entry, tmp_path).utterances] == [
        ("03", "sad", "am")
    ]


def test_cremad_votes_are_read_and_ties_left_out(tmp_path):
    assert cremad.votes(layout(tmp_path, ["processedResults/other.csv"])) == {}
    (tmp_path / "processedResults/summaryTable.csv").write_text(
        '"","FileName","VoiceVote","FaceVote"\n"1","1001_IEO_SAD_LO","N","S"\n"2","1001_IEO_ANG_HI","A:D","A"\n'
    )
    assert cremad.votes(tmp_path) == {"1001_IEO_SAD_LO": "neutral"}

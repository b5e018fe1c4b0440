"""Real voices over a telephone line, with echoes, tones, greetings and a listener's marks."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile
import soxr

from emofactor import load_model
from emofactor.calls.diarisation import diarised
from emofactor.calls.judging import judge
from emofactor.calls.listing import FALSE_ALARM, NOT_THE_CLIENT, Call
from emofactor.calls.timeline import unpacked
from emofactor.corpora import ravdess
from emofactor.data.load import load_windows
from emofactor.inference import adapting
from helpers import REAL, needs_corpora

pytestmark = needs_corpora("ravdess")
RATE = 8_000
PAUSE = np.zeros(RATE * 7 // 10)


@cache
def model():
    return load_model("general")


@cache
def takes(actor, emotion):
    utterances = sorted(ravdess.read(REAL["ravdess"]).utterances)
    own = [u for u in utterances if (u.speaker, u.emotion) == (actor, emotion)]
    return own[-4:]  # the strong ones


def sentences(actor, emotion="neutral"):
    return [soxr.resample(np.concatenate(load_windows(u, 0)), 16_000, RATE) for u in takes(actor, emotion)]


def dialogue(client, carer):
    """(sample, [client, carer])"""
    turns = [(side, one) for pair in zip(carer, client, strict=False) for side, one in zip((1, 0), pair, strict=True)]
    return np.concatenate([np.outer(np.r_[one, PAUSE], np.eye(2)[side]) for side, one in turns])


def on_a_line(samples):
    return samples + 5e-4 * np.random.default_rng(0).standard_normal(samples.shape)


def tone(hertz, seconds, amplitude):
    return amplitude * np.sin(2 * np.pi * np.outer(hertz, np.arange(int(seconds * RATE))) / RATE).mean(axis=0)


def calls_of(folder, *recordings, channel=1, using=None):
    using = using or model()
    calls = []
    for row, samples in enumerate(recordings):
        soundfile.write(path := folder / f"{row}.wav", on_a_line(samples), RATE, "ULAW")
        timeline = unpacked(*diarised(using, str(path), channel))
        calls.append((Call(row, [], "", "A", channel=channel, digest=str(row)), timeline))
    return calls


def results(calls, using=None):
    return list(judge(calls, using or model(), None).values())


@pytest.mark.parametrize(("delay", "db", "room"), [(0.003, -3, True), (0.25, -20, False), (0.6, -10, True)])
def test_the_other_sides_echo_is_not_the_client(tmp_path, delay, db, room):
    clean = dialogue(sentences("05"), sentences("07", "angry"))
    tail = np.random.default_rng(1).standard_normal(RATE // 4) * np.geomspace(1, 1e-3, RATE // 4)
    echo = np.convolve(clean[:, 1], 0.7 * np.r_[1, tail / np.linalg.norm(tail)]) if room else clean[:, 1]
    echo = np.r_[np.zeros(int(delay * RATE)), echo][: len(clean)] * 10 ** (db / 20)
    without, with_echo = results(calls_of(tmp_path, clean, clean + np.outer(echo, [1, 0])))
    assert with_echo.speech_seconds == pytest.approx(without.speech_seconds, abs=1)
    assert with_echo.distress < 0.5 and with_echo.unscored_seconds < 1


def test_keypad_tones_and_a_loud_beep_hide_no_speech():
    message = sentences("10", "angry")[0] / 10
    keys = np.concatenate([np.r_[tone([697, 1336], 0.1, 0.5), PAUSE[:600]] for _ in range(5)])
    plain = model().predict(on_a_line(np.r_[PAUSE, message]), sample_rate=RATE)
    for before in (keys, np.r_[tone([1000], 0.5, 0.7), PAUSE[:800]]):
        found = model().predict(on_a_line(np.r_[PAUSE, before, message]), sample_rate=RATE)
        assert found.probabilities == pytest.approx(plain.probabilities, abs=0.1)


def test_one_who_shouts_stays_one_speaker_and_two_who_take_turns_stay_two():
    calm = sentences("07")
    alone = [*calm[:2], *(2 * one for one in sentences("07", "angry")[:2]), *calm[2:]]
    rows = model().timeline(on_a_line(np.concatenate([np.r_[one, PAUSE] for one in alone])), sample_rate=RATE)
    assert {row.speaker for row in rows} == {"speaker1"} and "angry" in {row.emotion for row in rows}
    mixed = dialogue(calm, sentences("09", "angry")).sum(axis=1)
    assert len({row.speaker for row in model().timeline(on_a_line(mixed), sample_rate=RATE)}) == 2


@pytest.mark.parametrize("channel", [1, 2])
def test_a_mono_file_of_one_speaker_is_scored_whichever_channel_is_named(tmp_path, channel):
    side = dialogue([*sentences("07")[:2], *sentences("07", "angry")[:2]], sentences("02"))[:, 0]
    (result,) = results(calls_of(tmp_path, side, channel=channel))
    assert result.distress > 0.5


def test_what_the_detector_misses_is_scored_by_the_second_opinion_or_counted(tmp_path, monkeypatch):
    sides = dialogue(sentences("07", "sad"), sentences("02"))
    (whole,) = results(calls_of(tmp_path, sides))

    def deaf_from_the_middle(signal, sound):
        return 3 * sound * (np.arange(len(sound)) < len(sound) / 2)

    monkeypatch.setattr("emofactor.inference.embedding.speaker_marks", deaf_from_the_middle)
    (rescued,) = results(calls_of(tmp_path, sides))
    monkeypatch.setattr("emofactor.inference.embedding.SPEECH", np.inf)
    (counted,) = results(calls_of(tmp_path, sides))
    assert rescued.speech_seconds == pytest.approx(whole.speech_seconds, abs=1.5)
    assert counted.unscored_seconds > 3
    assert counted.speech_seconds + counted.unscored_seconds == pytest.approx(whole.speech_seconds, abs=1.5)


def test_a_listeners_marks_overrule_the_model(tmp_path):
    client = [*sentences("07"), *sentences("07", "angry")[:2]]
    ((call, timeline),) = calls_of(tmp_path, dialogue(client, 2 * sentences("02")))
    (plain,) = results([(call, timeline)])

    def marked(mark):
        marks = [moment | {"mark": mark} for moment in plain.moments]
        return results([(replace(call, marks=marks), timeline)])[0]

    assert plain.distress > 0.5 > max(marked(FALSE_ALARM).distress, marked(NOT_THE_CLIENT).distress)
    assert marked(NOT_THE_CLIENT).speech_seconds < marked(FALSE_ALARM).speech_seconds == plain.speech_seconds


def test_a_model_adapted_with_ok_and_upset_finds_the_angry_call(tmp_path):
    labels = {"neutral": "ok", "angry": "upset"}
    actors = ["11", "12", "13", "14"]
    labelled = [u._replace(emotion=new) for actor in actors for old, new in labels.items() for u in takes(actor, old)]
    adapting.save(model(), adapting.adapt(model(), labelled, nj=1), tmp_path / "mine.h5")
    mine = load_model(tmp_path / "mine.h5")
    recordings = [dialogue(sentences("07", emotion), sentences("02")) for emotion in labels]
    calm, angry = results(calls_of(tmp_path, *recordings, using=mine), mine)
    assert calm.distress < 0.2 and angry.distress > 0.7 and angry.moments[0]["emotion"] == "upset"

"""The rule for what is scored, which needs no weights."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from emofactor.audio import AudioError
from emofactor.audio.degrade import CONDITIONS
from emofactor.corpora.demo import speak
from emofactor.data.load import load_windows, windows_in
from emofactor.data.utterance import Utterance
from emofactor.features import cepstra, functionals, pooling
from emofactor.speech.cutting import segments, windows
from emofactor.speech.finding import find_speech
from emofactor.speech.speakers import FIRST_SPEAKER
from emofactor.system import settings

RATE = 16_000
ANNA, BEN = speak(1, "neutral", 0, syllables=10), speak(2, "angry", 0, syllables=14)


def hiss(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, ANNA.std() * 10 ** (-35 / 20), round(seconds * RATE))


def columns(*signals):
    length = max(map(len, signals))
    return np.column_stack([np.pad(signal, (0, length - len(signal))) for signal in signals]).astype(np.float32)


def seconds_scored(*signals, channel=None):
    return sum(map(len, windows_in(columns(*signals), RATE, channel))) / RATE


@pytest.mark.parametrize("gap", [0.2, 1, 5, 30, 200])
def test_a_gap_adds_no_more_than_a_short_pause(gap):
    assert seconds_scored(np.r_[ANNA, hiss(gap), ANNA]) == pytest.approx(2 * len(ANNA) / RATE + 0.2, abs=0.25)


@pytest.mark.parametrize(("after", "samples"), [(0.1, 80), (2, 80), (2, 1000)])
def test_a_click_is_left_out(after, samples):
    tail = hiss(3)
    (plain,) = windows_in(columns(np.r_[ANNA, tail]), RATE)
    tail[round(after * RATE) :][:samples] = np.random.default_rng(1).uniform(-0.9, 0.9, samples)
    (clicked,) = windows_in(columns(np.r_[ANNA, tail]), RATE)
    assert len(clicked) == pytest.approx(len(plain), abs=0.05 * RATE)
    assert_allclose(clicked[: len(ANNA) - 1000], plain[: len(ANNA) - 1000], atol=0.01)


def test_a_quiet_turn_is_scored_beside_a_loud_one():
    assert seconds_scored(np.r_[BEN, hiss(4) / 10, ANNA / 10]) > (len(ANNA) + len(BEN)) / RATE - 0.1


def test_a_second_more_changes_only_the_last_windows():
    talk = np.tile(np.r_[ANNA, hiss(0.7), BEN, hiss(2)], 9)
    shorter, longer = (windows_in(columns(talk[: round(end * RATE)]), RATE) for end in (59.5, 60.5))
    assert len(shorter) > 4
    for one, other in zip(shorter[:-2], longer, strict=False):
        assert_allclose(one, other, atol=1e-5)


def test_segments_keep_the_recordings_clock_and_a_bounded_length():
    signal, starts, monologue = hiss(200), [3, 44, 58, 89, 181], speak(1, "neutral", 1, syllables=100)
    signal[20 * RATE : 40 * RATE] = 0
    for start in starts:
        signal[start * RATE :][: len(ANNA)] += ANNA
    signal[120 * RATE :][: len(monologue)] += monologue
    speech = find_speech(np.array_split(columns(signal), 33), RATE, None, lambda signal, sound: FIRST_SPEAKER * sound)
    spans = [(found.start, found.end) for found in segments(speech)]
    lengths = [end - start for start, end in spans if 119 < start < 150]
    expected = [(start, start + len(ANNA) / RATE) for start in starts]
    assert_allclose([span for span in spans if not 119 < span[0] < 150], expected, atol=0.25)
    assert 1.2 <= min(lengths) <= max(lengths) <= 4
    assert sum(lengths) == pytest.approx(len(monologue) / RATE, abs=0.5)


def test_memory_does_not_grow_with_the_length():
    def peak(blocks):
        tracemalloc.start()
        assert sum(1 for _ in windows(find_speech((block.copy() for _ in range(blocks)), RATE, None))) > blocks / 4
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    block = columns(np.r_[ANNA, BEN, hiss(5)])
    assert peak(200) < 1.3 * peak(40)


@pytest.mark.parametrize("signal", [hiss(25), ANNA[: RATE // 5], np.sin(np.arange(RATE) / 10)], ids=len)
def test_training_takes_whatever_is_long_enough(signal):
    assert seconds_scored(signal) == pytest.approx(len(signal) / RATE, abs=0.02)


@pytest.mark.parametrize("condition", [name for name in CONDITIONS if name not in ("crop", "warped")])
def test_a_degraded_copy_holds_no_pause(tmp_path, condition):
    soundfile.write(tmp_path / "a.wav", np.r_[ANNA, hiss(20), ANNA], RATE)
    (window,) = load_windows(Utterance("", str(tmp_path / "a.wav"), "", condition=condition), 0)
    assert len(window) == pytest.approx(2 * len(ANNA), rel=0.2)


def test_vectors_are_averaged_by_length_and_frames_are_joined():
    short, long, sdc = ANNA[:8000], ANNA[8000:32_000], settings.load().features["sdc67"]
    alone, both = pooling.pooled(settings.load().features["functionals"].extract, [[short], [short, long]])
    assert_array_equal(alone, functionals.functionals(short))
    assert_allclose(both, 0.25 * alone + 0.75 * functionals.functionals(long), rtol=1e-4, atol=1e-5)
    (frames,) = pooling.pooled(sdc.extract, [[short, long]])
    assert_array_equal(frames, np.r_[cepstra.features(short, sdc), cepstra.features(long, sdc)])


LEFT, RIGHT = np.r_[ANNA, 0 * BEN], np.r_[0 * ANNA, BEN]
TWO_PEOPLE = {
    "in turn": (LEFT, RIGHT),
    "at once": (ANNA, BEN),
    "one faint": (LEFT, RIGHT / 30),
    "crosstalk": (LEFT + RIGHT / 6, RIGHT + LEFT / 6),
    "minutes apart": (ANNA, np.r_[hiss(200), BEN]),
}
ONE_SPEAKER = {
    "spaced microphones": (ANNA, np.r_[np.zeros(40), ANNA / 2]),
    "a far microphone": (ANNA, CONDITIONS["reverb"](ANNA, np.random.default_rng(0))),
    "crosstalk": (ANNA, ANNA / 20 + hiss(len(ANNA) / RATE)),
    "a hissing channel": (ANNA, 30 * hiss(len(ANNA) / RATE)),
}


@pytest.mark.parametrize("case", TWO_PEOPLE)
def test_two_people_are_not_mixed(case):
    with pytest.raises(AudioError, match="'channel' column"):
        seconds_scored(*TWO_PEOPLE[case])
    for channel, own in enumerate([ANNA, BEN]):
        assert seconds_scored(*TWO_PEOPLE[case], channel=channel) == pytest.approx(len(own) / RATE, abs=0.45)


@pytest.mark.parametrize("case", ONE_SPEAKER)
def test_one_speaker_on_two_channels_is_scored_once(case):
    assert seconds_scored(*ONE_SPEAKER[case]) == pytest.approx(len(ANNA) / RATE, abs=0.6)


def test_what_was_said_before_the_second_speaker_began_stays_on_its_own_side():
    right_first = columns(np.r_[hiss(200), ANNA], BEN)
    found = {window.side: len(window) / 100 for window in windows(find_speech([right_first], RATE, None))}
    assert found == pytest.approx({0: len(ANNA) / RATE, 1: len(BEN) / RATE}, abs=0.45)

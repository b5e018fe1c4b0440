"""Live audio: `model.stream`, and `predict MODEL - --timeline`."""

import csv
import io
import json
import pickle
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import emofactor as package
from emofactor import UserError
from emofactor.audio import pipe
from emofactor.corpora import locate
from emofactor.inference.recording import opened
from emofactor.inference.timeline import HISTORY, History
from emofactor.speech.cutting import at_first_lulls
from emofactor.speech.finding import Speech
from emofactor.speech.live import LiveSegments
from emofactor.system import settings
from helpers import COMMAND

RATE = 16_000
NEMO = locate.find("nemo", settings.load())
needs_speech = pytest.mark.skipif(not NEMO, reason="needs the corpus")


@pytest.fixture(scope="module")
def general():
    return package.load_model("general")


def sentences(speaker, emotion, count):
    with (NEMO / "list.csv").open() as file:
        paths = [row["path"] for row in csv.DictReader(file) if (row["speaker"], row["emotion"]) == (speaker, emotion)]
    parts = [soxr.resample(*soundfile.read(NEMO / path, dtype="float32"), RATE) for path in paths[:count]]
    return np.concatenate([np.r_[part, np.zeros(RATE, np.float32)] for part in parts])


def with_hiss(signal):
    return (signal + np.random.default_rng(0).normal(0, 2e-4, signal.shape)).astype(np.float32)


def endless_wav(samples, subtype="PCM_16"):
    """As ffmpeg writes it to a pipe: with no length."""
    soundfile.write(file := io.BytesIO(), samples, RATE, subtype, format="WAV")
    data = bytearray(file.getvalue())
    size = data.index(b"data") + 4
    data[4:8] = data[size : size + 4] = b"\xff" * 4
    return bytes(data)


@needs_speech
def test_a_stream_gives_the_rows_of_the_whole_recording_within_two_seconds(general):
    audio = with_hiss(sentences("EB0", "neutral", 6))
    stream = general.stream(sample_rate=RATE)
    rows = []
    for start in range(0, len(audio), 1024):
        arrived = stream.feed(audio[start : start + 1024])
        assert all((start + 1024) / RATE - row.end <= 2 for row in arrived)
        rows += arrived
    rest = stream.close()
    assert all(len(audio) / RATE - row.end <= 2 for row in rest)
    rows += rest
    whole = general.timeline(audio, sample_rate=RATE)
    assert [row.emotion for row in rows] == [row.emotion for row in whole]
    assert [row.end for row in rows] == pytest.approx([row.end for row in whole], abs=0.15)
    assert {row.speaker for row in rows} == {"speaker1"}


@needs_speech
def test_a_long_recording_has_the_very_rows_of_its_stream(general):
    audio = with_hiss(np.r_[sentences("EB0", "neutral", 6), sentences("IC0", "angry", 5)])
    stream = general.stream(sample_rate=RATE)
    live, whole = stream.feed(audio) + stream.close(), general.timeline(audio, sample_rate=RATE)
    assert len(audio) > 30 * RATE
    assert {(row.end, row.emotion) for row in whole} <= {(row.end, row.emotion) for row in live}
    assert general.predict(audio, sample_rate=RATE).emotion in {row.emotion for row in whole}


@needs_speech
def test_two_sides_get_their_own_rows_and_a_profile_needs_a_channel(general):
    left, right = sentences("EB0", "neutral", 1), sentences("KD0", "neutral", 1)
    audio = with_hiss(np.c_[np.r_[left, 0 * right], np.r_[0 * left, right]])

    def speakers(*options):
        stream = general.stream(*options, sample_rate=RATE)
        return {(row.channel, row.speaker) for row in stream.feed(audio) + stream.close()}

    profile = general.enroll([right], sample_rate=RATE)
    assert speakers() == {(1, "speaker1"), (2, "speaker2")}
    assert speakers(profile, 2) == {(2, "speaker1")}
    with pytest.raises(package.ChannelsError, match="--channel"):
        speakers(profile)


@needs_speech
def test_the_command_prints_rows_while_the_pipe_is_open_and_the_rest_at_ctrl_c():
    audio = with_hiss(sentences("EB0", "neutral", 2))[:-RATE]  # the last sentence is still going on
    command = [*COMMAND, "predict", "general", "-", "--timeline", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(endless_wav(audio))
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        rest = [json.loads(line) for line in process.stdout]
        assert process.wait() == 130
    assert (first["path"], first["speaker"]) == ("-", "speaker1")
    assert rest[-1]["end"] == pytest.approx(len(audio) / RATE, abs=0.5)


@needs_speech
def test_another_format_on_standard_input_is_read_whole(general):
    soundfile.write(file := io.BytesIO(), sentences("EB0", "neutral", 1), RATE, format="FLAC")
    command = [*COMMAND, "predict", "general", "-", "--timeline", "--format", "json"]
    done = subprocess.run(command, input=file.getvalue(), capture_output=True, check=True)
    assert [row["end"] for row in json.loads(done.stdout)] == [row.end for row in general.timeline(file)]


@pytest.mark.parametrize("subtype", pipe.SAMPLE_BYTES)
def test_a_pipe_gives_the_samples_of_the_file_however_its_bytes_arrive(subtype):
    random = np.random.default_rng(0)
    samples = random.uniform(-1, 1, (100, 2))
    soundfile.write(file := io.BytesIO(), samples, RATE, subtype, format="WAV")
    source = io.BytesIO(endless_wav(samples, subtype))

    def read(count):
        return source.read(min(count, random.integers(1, 30)))

    coding = pipe.coding_of(pipe.read_header(read))
    assert coding == (RATE, 2, subtype)
    expected, _ = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")
    assert np.array_equal(np.concatenate(list(pipe.blocks(read, coding))), expected)


def test_endless_speech_is_all_given_in_time_and_what_is_held_does_not_grow(monkeypatch):
    monkeypatch.setattr("emofactor.speech.live.speaker_marks", lambda signal, sound: 3 * sound)
    random = np.random.default_rng(0)
    live = LiveSegments(RATE, 1, None)
    done = 0
    sizes = []
    for step in range(1, 241):
        syllables = np.repeat(random.uniform(0.2, 1, 4) * [1, 0.1, 1, 0.1], RATE // 8)
        for segment in live.feed((syllables * random.normal(0, 0.1, RATE // 2)).astype(np.float32)[:, None]):
            assert segment.start == pytest.approx(done, abs=0.011) and step / 2 - segment.end <= 2
            done = segment.end
        sizes.append(len(pickle.dumps(live)))
    assert done > 113
    assert max(sizes[120:]) < 1.2 * max(sizes[:120])


def test_a_cut_in_long_speech_depends_on_little_more_than_the_next_second():
    random = np.random.default_rng(0)
    frames = (np.repeat(random.uniform(0.01, 1, 60), 10)[:, None] * random.normal(0, 0.1, (600, 160))).astype("f")
    speech = Speech(frames, np.arange(600) / 100, np.full(600, 3))
    cut = len(next(at_first_lulls(speech)))
    assert 300 <= cut <= 450
    assert len(next(at_first_lulls(speech[: cut + 110]))) == cut


@needs_speech
def test_the_history_is_bounded_and_an_outburst_shows_at_its_end(general):
    with opened(sentences("EB0", "neutral", 3), RATE) as audio:
        calm = general.sides_of(audio, timeline=True)[0].timeline_rows
    scores = calm[0].scores.copy()  # as sure of anger as it was of calm
    neutral, angry = map(general.emotions.index, ["neutral", "angry"])
    scores[[neutral, angry]] = scores[[angry, neutral]]
    history = History(general.decider())
    rows = [calm[number % len(calm)] for number in range(HISTORY + 5)] + 2 * [replace(calm[0], scores=scores)]
    decided = [history.add(replace(row, start=4.0 * at, end=4.0 * at + row.seconds)) for at, row in enumerate(rows)]
    assert len(history.rows) == HISTORY
    emotions = [general.emotions[row.probabilities.argmax()] for row in decided]
    assert (emotions[HISTORY], emotions[-1]) == ("neutral", "angry")


def test_mistakes_name_their_cause_and_leave_the_stream_usable(general):
    with pytest.raises(UserError, match="outside"):
        general.stream(sample_rate=16)
    with pytest.raises(UserError, match="no channel 2"):
        general.stream(channel=2, sample_rate=RATE).feed(np.zeros(100))
    stream = general.stream(sample_rate=RATE)
    assert stream.feed([]) == stream.feed(np.zeros(RATE, np.int16)) == []
    for samples, cause in [(np.zeros((100, 2)), "began with 1 channel"), ([np.nan], "not numbers"), (b"ab", "real")]:
        with pytest.raises(UserError, match=cause):
            stream.feed(samples)
    assert stream.feed(np.zeros(RATE)) == stream.close() == stream.close() == []
    with pytest.raises(UserError, match="closed"):
        stream.feed(np.zeros(100))


@pytest.mark.parametrize("seed", range(3))
def test_turns_are_given_whole_and_in_time_whatever_the_size_of_the_blocks(monkeypatch, seed):
    monkeypatch.setattr("emofactor.speech.live.speaker_marks", lambda signal, sound: 3 * sound)
    random = np.random.default_rng(seed)
    turns = np.cumsum(random.choice([0.9, 1.3, 1.7, 2.1], 24)).reshape(-1, 2)
    times = np.arange(round((turns.max() + 0.5) * RATE)) / RATE
    loudness = np.full(len(times), 0.001)
    for start, end in turns:
        is_syllable = (start <= times) & (times < end) & ((times - start) % 0.2 < 0.1)
        loudness[is_syllable] = 0.1
    audio = random.normal(0, loudness).astype(np.float32)[:, None]

    def spans(size):
        live = LiveSegments(RATE, 1, None)
        arrivals = [(at, found) for at in range(0, len(audio), size) for found in live.feed(audio[at : at + size])]
        assert all(at / RATE - found.end <= 1.9 for at, found in arrivals)
        return [(found.start, found.end) for found in [*(found for _, found in arrivals), *live.rest()]]

    assert spans(777) == spans(len(audio))
    assert np.array(spans(1600)) == pytest.approx(turns + np.array([-0.2, 0.2]), abs=0.05)

import av
import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from emofactor.audio import AudioError
from emofactor.audio.degrade import CONDITIONS, degrade
from emofactor.corpora.demo import speak
from emofactor.data.load import load_windows, windows_in
from emofactor.data.scan import scan_one
from emofactor.data.utterance import Utterance
from helpers import samples_of

SPEECH = speak(1, "neutral", 0, syllables=10).astype(np.float32)


def load(path, **span):
    return np.concatenate(load_windows(Utterance("", str(path), "", **span), 0))


def clean(samples, rate):
    (piece,) = windows_in(samples, rate)
    return piece


def encode_with_ffmpeg(path, signal, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(signal, 16_000, 48_000)[None], "flt", "mono")
        frame.rate, frame.pts = 48_000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def likeness(one, other):
    """The peak of the normalised cross-correlation."""
    size = len(one) + len(other)
    return np.abs(np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())).max() / np.sqrt(
        (one @ one) * (other @ other)
    )


@pytest.mark.parametrize(
    "samples",
    [
        np.c_[SPEECH / 50],
        np.c_[SPEECH * 3e4],
        np.c_[SPEECH + 0.2],
        np.c_[np.pad(SPEECH, 12_345)],
        np.c_[SPEECH, -SPEECH],
        np.c_[0 * SPEECH, SPEECH, SPEECH],
    ],
    ids=["quiet", "unscaled float", "dc", "padded", "opposite phase", "three channels"],
)
def test_level_offset_padding_and_channels_change_nothing(samples):
    assert_allclose(clean(samples.astype(np.float32), 16_000), clean(SPEECH[:, None], 16_000), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "rate", "container", "subtype"),
    [
        ("a.wav", 44_100, "WAV", "PCM_24"),
        ("a.wav", 8_000, "WAV", "ULAW"),
        ("a.wav", 8_000, "WAV", "GSM610"),
        ("a.flac", 96_000, "FLAC", "PCM_16"),
        ("a.sph", 16_000, "NIST", "PCM_16"),
        ("misnamed.wav", 44_100, "MP3", "MPEG_LAYER_III"),
        ("a.ogg", 22_050, "OGG", "VORBIS"),
        ("a.opus", 48_000, "OGG", "OPUS"),
    ],
)
def test_formats_of_libsndfile(tmp_path, name, rate, container, subtype):
    soundfile.write(tmp_path / name, soxr.resample(SPEECH, 16_000, rate), rate, subtype, format=container)
    assert likeness(load(tmp_path / name), SPEECH) > 0.9
    assert likeness(load(tmp_path / name, start=1.0, end=2.0), SPEECH[16_000:32_000]) > 0.9


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_formats_of_phones_whole_and_in_segments(tmp_path, name, codec):
    path = encode_with_ffmpeg(tmp_path / name, long := speak(2, "angry", 0, syllables=40).astype(np.float32), codec)
    assert likeness(load(path), long) > 0.9
    assert likeness(load(path, start=4.0, end=5.5), long[64_000:88_000]) > 0.9


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just some text", "not audio"),
        (b"ffconcat version 1.0\nfile good.wav\n", "not audio"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (SPEECH[:0], "no samples"),
        (SPEECH[:100], "too short"),
        (np.full(16_000, 0.1), "digital silence"),
        (np.r_[SPEECH, np.inf], "not numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_audio_names_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(tmp_path)
    soundfile.write("good.wav", SPEECH, 16_000)
    path = tmp_path / "bad.wav"
    path.write_bytes(content) if isinstance(content, bytes) else soundfile.write(path, content, 16_000, "FLOAT")
    with pytest.raises(AudioError, match=cause):
        load(path)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ({"start": 9.0}, "starts at 9"),
        ({"end": 9.0}, "ends at 9"),
        ({"end": 601.0}, "longer than 600"),
        ({"channel": 1}, "no channel 2"),
    ],
)
def test_impossible_segments_are_refused(tmp_path, span, cause):
    soundfile.write(tmp_path / "a.wav", SPEECH, 16_000)
    assert cause in scan_one(Utterance("", str(tmp_path / "a.wav"), "", **span))


def test_a_command_gives_the_samples_of_its_output(tmp_path):
    soundfile.write(tmp_path / "a.wav", SPEECH, 16_000, "FLOAT")
    assert_array_equal(samples_of(Utterance("", "cat a.wav", "", command_folder=str(tmp_path)))[0][:, 0], SPEECH)


@pytest.mark.parametrize("seed", range(6))
def test_speed_moves_pitch_with_tempo_and_warping_goes_beyond_any_speaker(seed):
    tone = np.sin(2 * np.pi * 200 * np.arange(48_000) / 16_000).astype(np.float32)
    faster, warped = (degrade(tone, name, np.random.default_rng(seed)) for name in ("speed", "warped"))
    faster_hz, warped_hz = (np.abs(np.fft.rfft(own, 160_000)).argmax() / 10 for own in (faster, warped))
    assert faster_hz / 200 == pytest.approx(len(tone) / len(faster), rel=0.01) and 0.85 < faster_hz / 200 < 1.18
    assert warped_hz == pytest.approx(200, abs=3) or not 0.46 < warped_hz / 200 < 2.19


@pytest.mark.parametrize("condition", [name for name in CONDITIONS if name not in ("crop", "speed", "warped")])
def test_degradations_are_seeded_and_leave_speech(condition):
    signal = clean(SPEECH[:, None], 16_000)
    one, again = (degrade(signal, condition, np.random.default_rng(3)) for _ in range(2))
    assert_array_equal(one, again)
    assert 0.2 < likeness(one, signal) < 0.99999
    assert len(clean(one[:, None], 16_000)) > 0.8 * len(signal)


def test_noise_is_at_10_db_and_a_phone_line_ends_at_4_khz():
    signal = clean(SPEECH[:, None], 16_000)
    added = CONDITIONS["noise"](signal, np.random.default_rng(0)) - signal
    assert 10 * np.log10(signal.var() / added.var()) == pytest.approx(10, abs=0.01)
    white = np.random.default_rng(0).standard_normal(48_000).astype(np.float32)
    power = np.abs(np.fft.rfft(degrade(white, "phone", np.random.default_rng(0)))) ** 2
    assert power[len(power) * 11 // 20 :].sum() < 1e-4 * power.sum()

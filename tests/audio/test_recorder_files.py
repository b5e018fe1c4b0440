"""Recordings as recorders, phones and browsers save them. The sound is a sweep, so each moment has its own pitch."""

import io
import logging
import os
import struct
import threading
import tracemalloc
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from emofactor.audio import AudioError
from emofactor.audio.decode import array_stream, open_stream, read_span
from emofactor.data.files import audio_files
from emofactor.data.scan import scan
from emofactor.data.utterance import Utterance
from helpers import samples_of

SECONDS, TURN = 12, 4
FIRST_HZ, HZ_A_SECOND = 300, 200


def sweep(start=0, end=SECONDS, rate=16_000):
    time = np.arange(round(start * rate), round(end * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (FIRST_HZ * time + HZ_A_SECOND * time**2 / 2))).astype(np.float32)


def moment(samples, rate):
    """The time in the sweep that the middle of these samples is from."""
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), rate))
    return (power.argmax() - FIRST_HZ) / HZ_A_SECOND


def saved(samples, rate=16_000, subtype="PCM_16", container="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=container)
    return file.getvalue()


def muxed(container, codec, *tracks, rate=16_000, piped=False, delay=0, gap=(0, 0), video=None, title="", **options):
    file = io.BytesIO()
    with av.open(SimpleNamespace(write=file.write) if piped else file, "w", container) as out:
        out.metadata["title"] = title
        tracks = [track.reshape(len(track), -1) for track in tracks or [sweep(rate=rate)]]
        layouts = [("mono", "stereo")[track.shape[1] - 1] for track in tracks]
        picture = video and out.add_stream(video, rate=25, width=32, height=32)
        streams = [out.add_stream(codec, rate=rate, layout=layout, options=options) for layout in layouts]
        packets = []
        for stream, layout, track in zip(streams, layouts, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(track.reshape(1, -1), "flt", layout)
            frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), delay * rate
            encoded = [*stream.encode(frame), *stream.encode()]
            packets += [packet for packet in encoded if not gap[0] < packet.pts * packet.time_base < gap[1]]
        if picture:
            for _ in range(25 * (delay + SECONDS + 2)):  # it outlasts the sound
                packets += picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24"))
            packets += picture.encode()
        out.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return file.getvalue()


def joined(write, rates=(16_000, 16_000), channels=(1, 1)):
    spans = zip([(0, TURN), (TURN, SECONDS)], rates, channels, strict=True)
    return b"".join(write(np.tile(sweep(*span, rate)[:, None], count), rate) for span, rate, count in spans)


def by_av(container, codec):
    return lambda samples, rate: muxed(container, codec, samples, rate=rate)


def by_soundfile(container, subtype):
    return lambda samples, rate: saved(samples, rate, subtype, container)


def stating(size, container="WAV"):
    """A file whose header gives its samples this many bytes."""
    data = saved(sweep(), container=container)
    at, code = {"WAV": (40, "<I"), "RF64": (28, "<Q"), "AU": (8, ">I"), "AIFF": (42, ">I")}[container]
    return data[:at] + struct.pack(code, size) + data[at + struct.calcsize(code) :]


def ape_tag(items):
    return items + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(items) + 32, 1, 0)


def written(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return str(tmp_path / name)


def whole(source):
    with open_stream(source) as stream:
        return read_span(stream), stream.rate


def assert_on_the_clock(path, times, late=0, channel=0, within=0.2):
    """A segment holds the right moment, and the same one as a pass through the whole file finds there."""
    samples, rate = whole(path)
    for time in times:
        segment = samples_of(Utterance("", path, "", start=time - 0.1, end=time + 0.1))[0][:, channel]
        assert moment(segment, rate) == pytest.approx(time - late, abs=within)
        assert_allclose(segment, samples[round((time - 0.1) * rate) :][: len(segment), channel], atol=0.1)


ORDINARY = {
    "vbr-no-xing.mp3": lambda: muxed("mp3", "libmp3lame", piped=True, flags="+qscale", global_quality="472"),
    "padded.mp3": lambda: bytes(3000) + muxed("mp3", "libmp3lame", piped=True) + bytes(4000),
    "padded.wav": lambda: saved(sweep()) + b"\xff" * 40_000,
    "tagged.wav": lambda: saved(sweep()) + b"LIST" + struct.pack("<I", 40_000) + bytes(range(200)) * 200,
    "mp3-inside.wav": lambda: muxed("wav", "libmp3lame"),
    "joined.mp3": lambda: joined(by_av("mp3", "libmp3lame"), (8_000, 44_100), (2, 1)),
    "joined.webm": lambda: joined(by_av("webm", "libopus")),
    "joined.m4a": lambda: joined(by_av("ipod", "aac")),
    "joined.ts": lambda: joined(by_av("mpegts", "mp2")),
    "joined.flac": lambda: joined(by_soundfile("FLAC", "PCM_16")),
    "joined.wav": lambda: joined(by_soundfile("WAV", "PCM_16"), (16_000, 8_000)),
    "chained.ogg": lambda: joined(by_soundfile("OGG", "VORBIS"), (16_000, 22_050), (1, 2)),
    "chained.opus": lambda: joined(by_soundfile("OGG", "OPUS")),
    "rate-change.aac": lambda: joined(by_av("adts", "aac"), (22_050, 32_000)),
    "mono-then-stereo.aac": lambda: joined(by_av("adts", "aac"), channels=(1, 2)),
    "cut-last-frame.aac": lambda: muxed("adts", "aac")[:-20],
    "latin1.m4a": lambda: muxed("ipod", "aac", title="Gespr#ch").replace(b"Gespr#ch", b"Gespr\xe4ch"),
    "unfinished.wav": lambda: b"RIFF" + bytes(4) + stating(0)[8:],
    "piped.wav": lambda: stating(0xFFFF_FFFF),
    "unfinished.rf64": lambda: stating(0, "RF64"),
    "unfinished.aiff": lambda: stating(8, "AIFF"),
    "unfinished.au": lambda: stating(0, "AU"),
    "piped.flac": lambda: muxed("flac", "flac", piped=True),
    "stale-length.flac": lambda: (f := saved(sweep(), container="FLAC"))[:22] + struct.pack(">I", 64_000) + f[26:],
    "ape-tag.mp3": lambda: muxed("mp3", "libmp3lame") + ape_tag(np.random.default_rng(0).bytes(100_000)),
    "piped.webm": lambda: muxed("webm", "libopus", piped=True),
    "memo.qta": lambda: muxed("mov", "aac"),
    "video.flv": lambda: muxed("flv", "libmp3lame", rate=22_050, video="flv"),
    "video.avi": lambda: muxed("avi", "pcm_s16le", video="mpeg4"),
    "video.mkv": lambda: muxed("matroska", "flac", video="mpeg4"),
    "video.mpg": lambda: muxed("mpeg", "mp2", video="mpeg1video"),
    "video.wmv": lambda: muxed("asf", "wmav2", video="wmv2", b="32k"),
    "pbx.ulaw": lambda: saved(sweep(rate=8_000), 8_000, "ULAW", "RAW"),
    "pbx.alaw": lambda: saved(sweep(rate=8_000), 8_000, "ALAW", "RAW"),
    "pbx.gsm": lambda: saved(sweep(rate=8_000), 8_000, "GSM610", "RAW"),
    "pbx.vox": lambda: saved(sweep(rate=8_000), 8_000, "VOX_ADPCM", "RAW"),
    "pbx.sln16": lambda: saved(sweep(), container="RAW"),
    "pbx.g722": lambda: muxed("g722", "g722"),
    "has-a-header.sln": lambda: saved(sweep()),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files_are_found_and_read_whole_without_a_word(tmp_path, caplog, capfd, name):
    path = written(tmp_path, name, ORDINARY[name]())
    capfd.readouterr()
    samples, rate = whole(path)
    assert len(samples) / rate == pytest.approx(SECONDS, abs=0.25)
    assert_on_the_clock(path, [1, 5, 11])
    assert audio_files(tmp_path) == [tmp_path / name]
    assert (caplog.messages, *capfd.readouterr()) == ([], "", "")


@pytest.mark.parametrize("container", ["WAV", "FLAC", "AIFF", "NIST", "CAF"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_lossless_files_keep_every_bit(tmp_path, container, subtype):
    path = written(tmp_path, "a", saved(np.c_[sweep(), sweep()[::-1]], 16_000, subtype, container))
    assert_array_equal(whole(path)[0], soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize(("container", "codec"), [("webm", "libopus"), ("mp4", "aac"), ("mpegts", "mp2")])
def test_a_gap_in_the_time_stamps_is_silence(tmp_path, container, codec):
    path = written(tmp_path, "a", muxed(container, codec, gap=(2, 7)))
    samples, rate = whole(path)
    assert not samples[3 * rate : 6 * rate].any()
    assert_on_the_clock(path, [1, 8, 11.5], within=0.05)


def test_a_gap_in_ogg_is_silence_too(tmp_path):
    assert_on_the_clock(written(tmp_path, "a", muxed("ogg", "libopus", gap=(2, 7))), [1, 9, 11.5], within=0.05)


@pytest.mark.parametrize(("video", "late"), [(None, 0), ("mpeg4", 8)])
def test_the_clock_starts_with_the_first_picture_or_sound(tmp_path, video, late):
    path = written(tmp_path, "a.mkv", muxed("matroska", "libopus", delay=8, video=video))
    assert_on_the_clock(path, [late + 1, late + 11], late, within=0.02)


def test_a_segment_past_the_length_that_the_bit_rate_suggests(tmp_path):
    path = written(tmp_path, "a.aac", muxed("adts", "aac", np.r_[sweep(0, 2), np.zeros(480_000, "f"), sweep(2)]))
    assert_on_the_clock(path, [41], late=30)


def test_pauses_in_amr_keep_their_length(tmp_path, caplog):
    speech = b"".join(b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(50))  # frames of 20 ms
    pause = (b"\x44" + bytes(5) + b"\x7c" * 7) * 25  # one frame of comfort noise, and seven of nothing
    samples, rate = whole(
        written(tmp_path, "a.amr", b"#!AMR\n" + pause + speech + pause + speech + pause + bytes(4000))
    )
    assert [second.any() for second in samples.reshape(-1, rate)] == [*[0] * 4, 1, *[0] * 4, 1, *[0] * 4]
    assert not caplog.messages


def test_tracks_become_channels(tmp_path):
    path = written(tmp_path, "a.mp4", muxed("mp4", "aac", sweep(), sweep(3, 15), video="mpeg4"))
    assert_on_the_clock(path, [1, 11])
    assert_on_the_clock(path, [1, 11], late=-3, channel=1)


def test_two_voices_after_a_mono_start_stay_apart(tmp_path):
    content = muxed("adts", "aac", sweep(0, TURN)) + muxed("adts", "aac", np.c_[sweep(TURN), sweep(TURN + 3, 15)])
    path = written(tmp_path, "a.aac", content)
    assert_on_the_clock(path, [1, 11])
    assert_on_the_clock(path, [11], late=-3, channel=1)


STATE_THEIR_LENGTH = {
    **{kind: lambda kind=kind: saved(sweep(), container=kind) for kind in ("WAV", "W64", "AIFF", "AU", "NIST", "CAF")},
    "FLAC": lambda: saved(sweep(), container="FLAC"),
    "Ogg": lambda: muxed("ogg", "libopus"),
    "MP3": lambda: muxed("mp3", "libmp3lame"),
    "WebM": lambda: muxed("webm", "libopus"),
}


@pytest.mark.parametrize("kind", STATE_THEIR_LENGTH)
def test_a_file_that_ends_early_is_used_with_one_warning(tmp_path, caplog, capfd, kind):
    content = STATE_THEIR_LENGTH[kind]()
    path = written(tmp_path, "a", content[: len(content) * 6 // 10])
    assert_on_the_clock(path, [1, 5])
    (warning,) = caplog.messages
    assert warning.startswith(path) and ("ends before its header says" in warning or "cut short" in warning)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["FLAC", "Ogg", "WebM"])
def test_the_sound_after_damage_keeps_its_time(tmp_path, caplog, kind):
    content = bytearray(STATE_THEIR_LENGTH[kind]())
    content[len(content) // 4 : len(content) // 4 + 3000] = np.random.default_rng(0).bytes(3000)
    assert_on_the_clock(written(tmp_path, "a", content), [1, 11.5], within=0.05)
    assert len(caplog.messages) == 1 and "damaged" in caplog.text


def test_a_header_from_earlier_in_the_recording_hides_nothing(tmp_path, caplog):
    assert len(whole(written(tmp_path, "a.wav", stating(64_000)))[0]) == SECONDS * 16_000
    assert "goes on after" in caplog.text


def test_a_scan_warns_once_for_a_file_that_several_workers_open(tmp_path, caplog):
    path = written(tmp_path, "a.wav", saved(sweep())[:200_000])
    segments = [Utterance(str(n), path, "s", start=n / 20, end=n / 20 + 1) for n in range(70)]
    scanned, problems = scan("c", segments, 2, None)
    assert (problems, {u.seconds for u in scanned}) == ([], {1.0})
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


SPHERE = b"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i 8000\nsample_coding -s27 %s,embedded-shorten-v2.00\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.sph", lambda: (SPHERE % b"ulaw" + b"end_head\n").ljust(1024) + b"ajkg\x02" + bytes(8000), "sph2pipe"),
        ("a.m4a", lambda: muxed("ipod", "aac")[:20_000], "not finished"),
        ("a.raw", lambda: saved(sweep(), container="RAW"), "no header"),
        ("a.mp3", lambda: b"<html>not found</html>" * 100, "not audio"),
    ],
)
def test_refusals_name_their_cause(tmp_path, capfd, name, content, cause):
    with pytest.raises(AudioError, match=cause):
        whole(written(tmp_path, name, content()))
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["joined.mp3", "joined.wav", "joined.flac", "chained.ogg", "video.flv", "pbx.gsm"])
def test_corrupt_files_are_read_or_refused_in_silence(tmp_path, capfd, name):
    healthy, rng, outcomes = ORDINARY[name]()[:20_000], np.random.default_rng(0), []
    capfd.readouterr()
    for number in range(40):
        content = bytearray(healthy[: rng.choice([9, 50, 3000, 20_000])])
        for at in rng.integers(min(len(content), rng.choice([60, 20_000])), size=3):
            content[at] = rng.integers(256)
        try:
            outcomes.append(np.isfinite(whole(written(tmp_path, f"{number}{name}", content))[0]).all())
        except AudioError:
            continue
    assert outcomes and all(outcomes)
    assert capfd.readouterr() == ("", "")


def test_memory_does_not_grow_with_the_length(tmp_path):
    piece, peaks = muxed("adts", "aac"), []
    for repeats in (3, 30):
        path = written(tmp_path, f"{repeats}.aac", piece * repeats)
        tracemalloc.start()
        with open_stream(path) as stream:
            assert sum(map(len, stream.blocks(0))) >= repeats * SECONDS * 16_000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6  # the samples would be 23 MB


@pytest.mark.parametrize("name", ["piped.wav", "latin1.m4a"])
def test_file_objects_and_pipes_give_the_samples_of_the_file(tmp_path, name):
    content = ORDINARY[name]()
    expected = whole(written(tmp_path, name, content))[0]
    (unrewound := io.BytesIO()).write(content)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    for source in (tmp_path / name, unrewound, SimpleNamespace(read=io.BytesIO(content).read), pipe):
        assert_array_equal(whole(source)[0], expected)
    assert not unrewound.closed


def test_a_file_object_must_be_open_and_binary():
    (closed := io.BytesIO(b"RIFF")).close()
    for source, cause in [(io.StringIO("RIFF"), "binary"), (3.5, "binary"), (closed, "closed")]:
        with pytest.raises(AudioError, match=cause):
            whole(source)


def test_arrays_give_the_samples_of_the_file():
    content = saved(np.c_[sweep(), sweep()[::-1]])
    floats, integers = (soundfile.read(io.BytesIO(content), dtype=kind)[0] for kind in ("float64", "int16"))
    for array in (floats, floats.T, integers):
        assert_array_equal(read_span(array_stream(array, 16_000), 1, 2), floats[16_000:32_000])
    assert_array_equal(read_span(array_stream(list(floats[:, 0]), 16_000.0)), floats[:, :1])


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.ones(9000), None, "whole number"),
        (np.ones(9000), 16, "outside"),
        (np.ones(9000), 0, "outside"),
        (np.ones((2, 2, 9000)), 16_000, "dimensions"),
        (np.ones((100, 100)), 16_000, "100 channels"),
        ("a.wav", 16_000, "real numbers"),
        ([], 16_000, "no samples"),
        (np.full(9000, np.nan), 16_000, "not numbers"),
    ],
)
def test_wrong_arrays_are_refused(samples, rate, cause):
    with pytest.raises(AudioError, match=cause):
        read_span(array_stream(samples, rate))

"""A span of a recording as a small sound file, which a browser plays whatever the recording's format."""

import io

import numpy as np
import soundfile

from emofactor.audio import RATE
from emofactor.audio.clean import mix, peak_of, resample
from emofactor.audio.decode import open_stream, read_span

PEAK = np.float32(0.7)


def as_mp3(path: str, channel: int | None, start: float, end: float) -> bytes:
    """`channel` is from 0, and None is the mix. The span is cut to the recording."""
    with open_stream(path, note=lambda text: None) as stream:
        samples = read_span(stream, max(0.0, start), min(stream.seconds, end))
    is_mixed = channel is None or stream.channels == 1  # a mono file may be either side of a call
    signal = resample(mix(samples) if is_mixed else samples[:, channel], stream.rate)
    file = io.BytesIO()
    soundfile.write(file, signal * (PEAK / peak_of(signal)), RATE, format="MP3")
    return file.getvalue()

"""The moments as small sound files, which a browser plays whatever the recordings' format."""

import io
import logging
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from emofactor.audio import RATE, AudioError
from emofactor.audio.clean import mix, peak_of, resample
from emofactor.audio.decode import open_stream, read_span
from emofactor.calls import store
from emofactor.calls.recordings import Recordings
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.workers import Workers

MARGIN_SECONDS = 1.0
PEAK = np.float32(0.7)

log = logging.getLogger(__name__)


class Excerpt(NamedTuple):
    path: str
    digest: str
    channel: int  # from 1; 0 is the mix
    start: float
    end: float

    @property
    def name(self) -> str:
        return f"{store.EXCERPTS}/{self.digest}.{self.channel}.{self.start:.2f}-{self.end:.2f}.mp3"


def update(root: Path, wanted: list[Excerpt], workers: Workers) -> set[str]:
    """Keep the wanted excerpts of recordings that exist, and no others. Return their names."""
    recordings = Recordings(WorkDir(root))

    @cache
    def exists(path: str, digest: str) -> bool:
        return os.path.isfile(path) and not recordings.is_replaced(path, digest)

    by_name = {excerpt.name: excerpt for excerpt in wanted if exists(excerpt.path, excerpt.digest)}
    present = {f"{store.EXCERPTS}/{path.name}" for path in (root / store.EXCERPTS).glob("*.mp3")}
    for name in present.difference(by_name):
        (root / name).unlink()
    new = [excerpt for name, excerpt in by_name.items() if name not in present]
    for excerpt, content in zip(new, workers.map(_encoded, new, ahead=16), strict=True):
        if content:
            write_bytes(root / excerpt.name, content, durable=False)
            present.add(excerpt.name)
    return present.intersection(by_name)


def _encoded(excerpt: Excerpt) -> bytes:
    try:
        with open_stream(excerpt.path, note=lambda text: None) as stream:
            end = min(stream.seconds, excerpt.end + MARGIN_SECONDS)
            samples = read_span(stream, max(0.0, excerpt.start - MARGIN_SECONDS), end)
    except (AudioError, OSError) as error:
        log.warning("%s gives no excerpt: %s", excerpt.path, error)
        return b""
    has_channel = 0 < excerpt.channel <= stream.channels  # a mono file may be one side of a call
    signal = resample(samples[:, excerpt.channel - 1] if has_channel else mix(samples), stream.rate)
    file = io.BytesIO()
    soundfile.write(file, signal * (PEAK / peak_of(signal)), RATE, format="MP3")
    return file.getvalue()

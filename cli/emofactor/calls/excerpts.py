"""The sound files of the moments. Each exists only while its recording does."""

import logging
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from emofactor.audio import AudioError
from emofactor.audio.excerpt import as_mp3
from emofactor.calls import store
from emofactor.calls.recordings import Recordings
from emofactor.store.atomic import write_bytes
from emofactor.store.workdir import WorkDir
from emofactor.util.workers import Workers

MARGIN_SECONDS = 1.0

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
    channel = excerpt.channel - 1 if excerpt.channel else None
    try:
        return as_mp3(excerpt.path, channel, excerpt.start - MARGIN_SECONDS, excerpt.end + MARGIN_SECONDS)
    except (AudioError, OSError) as error:
        log.warning("%s gives no excerpt: %s", excerpt.path, error)
        return b""

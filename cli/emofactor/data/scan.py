"""Decoding every recording once, to learn its length and a digest of its sound, or why it is unusable."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from emofactor.audio import RATE, AudioError
from emofactor.data.utterance import Utterance
from emofactor.store.workdir import WorkDir
from emofactor.util.cache import Cache
from emofactor.util.fingerprint import file_state
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers, in_parts

VERSION = 3  # raise it when the same file would get another digest
BATCH = 32
SAVE_EVERY_SECONDS = 60


class Scanned(NamedTuple):
    digest: str
    seconds: float
    warnings: list[str]


UNUSABLE = Scanned("", 0.0, [])


def source_state(u: Utterance) -> str:
    """Changes whenever its audio may have."""
    return f"{u.path}|{u.start}|{u.end}|{u.channel}|{' '.join(map(file_state, u.files()))}"


def scan(name: str, utterances: list[Utterance], nj: int, work: WorkDir | None) -> tuple[list[Utterance], list[str]]:
    """The utterances with their digests, and the problems. Files that were not touched since are not read again."""
    notes = f"audio-{name}-v{VERSION}"
    remembered = (work and work.recall(notes)) or {}
    states = [source_state(u) for u in utterances]
    known = {state: Scanned(*remembered[state]) for state in states if state in remembered}
    new = {state: u for state, u in zip(states, utterances, strict=True) if state not in known}

    errors = {}
    saved = time.monotonic()
    for state, result in zip(new, _scan_all(name, list(new.values()), nj), strict=True):
        if isinstance(result, str):
            errors[state] = result
        else:
            known[state] = result
        if work and time.monotonic() - saved > SAVE_EVERY_SECONDS:
            work.remember(notes, known)
            saved = time.monotonic()
    if work and new:
        work.remember(notes, known)

    scanned = []
    problems = []
    for state, u in zip(states, utterances, strict=True):
        result = known.get(state, UNUSABLE)
        scanned.append(u._replace(corpus=name, digest=result.digest, seconds=result.seconds))
        if state in errors:
            problems.append(f"{u.where}: {errors[state]}")
        for text in result.warnings:  # here, as several workers may have opened one file
            from emofactor.audio.decode import warn_once

            warn_once(u.path, text)
    return scanned, problems


def scan_one(utterance: Utterance, cache: Cache | None = None) -> Scanned | str:
    """Or why it is unusable. Its speech is left in the cache, so that the front ends need not decode it again."""
    from emofactor.data.audio import open_audio
    from emofactor.data.load import clean_key, windows_of

    warnings: list[str] = []
    try:
        with open_audio(utterance, warnings.append) as audio:
            seconds = len(audio.samples) / audio.stream.rate
            digest = audio.digest()
            if cache:
                cache.get(clean_key(utterance._replace(digest=digest)), lambda: windows_of(audio))
            elif audio.stream.channels > 1 and utterance.channel is None:
                windows_of(audio)  # refuses different speakers on different channels
    except AudioError as error:
        return str(error)
    return Scanned(digest, seconds, warnings)


def _scan_all(name: str, utterances: list[Utterance], nj: int) -> Iterator[Scanned | str]:
    if not utterances:
        return
    # The imports and numba's start-up happen once here, not in every worker.
    import emofactor.data.load  # noqa: F401
    from emofactor.audio.clean import sounding_ranges

    sounding_ranges(np.ones(1, np.float32), RATE)
    batches = in_parts(utterances, -(-len(utterances) // BATCH))
    with (
        closing(Workers(min(nj, len(batches)), processes=True)) as workers,
        progress_bar(f"check {name}", len(batches)) as show,
    ):
        for done, results in enumerate(workers.map(_scan_batch, batches, ahead=8), 1):
            yield from results
            show(done)


def _scan_batch(batch: Sequence[Utterance]) -> list[Scanned | str]:
    return [scan_one(utterance) for utterance in batch]

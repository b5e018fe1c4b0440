"""Decoding every recording once, to learn its length and a digest of its sound, or why it is unusable."""

import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np
from xxhash import xxh3_128_hexdigest

from emofactor.audio import RATE, AudioError
from emofactor.data.utterance import Utterance
from emofactor.store.workdir import WorkDir
from emofactor.util.fingerprint import LENGTH, file_state
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers, in_parts

VERSION = 3  # raise it when the same file would get another digest
BATCH = 32
SAVE_EVERY_SECONDS = 60
Measure = tuple[str, float, list[str]]  # digest, seconds, warnings


def source_state(u: Utterance) -> str:
    """Changes whenever its audio may have."""
    return f"{u.path}|{u.start}|{u.end}|{u.channel}|{' '.join(map(file_state, u.files()))}"


def survey(name: str, utterances: list[Utterance], nj: int, work: WorkDir | None) -> tuple[list[Utterance], list[str]]:
    """The utterances with their digests, and the problems. Files that were not touched since are not read again."""
    remembered = (work and work.recall(f"audio-{name}-v{VERSION}")) or {}
    keys = [source_state(u) for u in utterances]
    known = {key: remembered[key] for key in keys if key in remembered}
    todo = [(key, u) for key, u in zip(keys, utterances, strict=True) if key not in known]
    problems = []
    if todo:
        import emofactor.data.load  # noqa: F401 (once, not in every worker)
        from emofactor.audio.clean import sounding_ranges

        sounding_ranges(np.ones(1, np.float32), RATE)  # and so is numba's start-up
        batches, saved, done = in_parts(todo, -(-len(todo) // BATCH)), time.monotonic(), 0
        with (
            closing(Workers(min(nj, len(batches)), processes=True)) as workers,
            progress_bar(f"check {name}", len(todo)) as show,
        ):
            for batch, results in zip(batches, workers.map(_measure_all, batches, ahead=8), strict=True):
                for (key, utterance), result in zip(batch, results, strict=True):
                    if isinstance(result, str):
                        problems.append(f"{utterance.where}: {result}")
                    else:
                        known[key] = result
                show(done := done + len(batch))
                if work and (done == len(todo) or time.monotonic() - saved > SAVE_EVERY_SECONDS):
                    work.remember(f"audio-{name}-v{VERSION}", known)
                    saved = time.monotonic()
    measured = [known.get(key, ("", 0.0, [])) for key in keys]
    for utterance, (_, _, warnings) in zip(utterances, measured, strict=True):
        for text in warnings:  # here, as several workers may have opened one file
            from emofactor.audio.decode import warn_once

            warn_once(utterance.path, text)
    return [
        u._replace(corpus=name, digest=m[0], seconds=m[1]) for u, m in zip(utterances, measured, strict=True)
    ], problems


def _measure_all(batch: Sequence[tuple[str, Utterance]]) -> list[Measure | str]:
    return [measure(utterance) for _, utterance in batch]


def measure(utterance: Utterance, keep_speech: bool = False) -> Measure | str:
    """With `keep_speech`, the front ends of this batch need not decode it again."""
    from emofactor.audio.clean import signal_of
    from emofactor.audio.decode import open_stream, read_span
    from emofactor.data.load import clean_pieces

    warnings: list[str] = []
    try:
        with open_stream(utterance.path, utterance.command_folder, warnings.append) as stream:
            samples, rate = read_span(stream, utterance.start, utterance.end), stream.rate
        signal = signal_of(samples, rate, utterance.channel)
        if keep_speech or (samples.shape[1] > 1 and utterance.channel is None):
            clean_pieces(utterance, (samples, rate))  # refuses different people on different channels
    except AudioError as error:
        return str(error)
    return xxh3_128_hexdigest(np.ascontiguousarray(signal).data, rate)[:LENGTH], len(samples) / rate, warnings

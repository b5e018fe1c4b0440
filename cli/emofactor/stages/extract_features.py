"""Frames or a vector for each recording."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from emofactor.data.scan import measure, source_state
from emofactor.data.selection import Selection, audio_number
from emofactor.data.utterance import CLEAN, Utterance
from emofactor.features import FrontEnd
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES
from emofactor.stages.job import Job
from emofactor.util import memo
from emofactor.util.arrays import Array, Settings, Tree
from emofactor.util.errors import UserError, raise_all
from emofactor.util.workers import in_parts

UNSCANNED_BATCH, HELD_SECONDS = 16, 20


class Batch(NamedTuple):
    utterances: Sequence[Utterance]  # scanned
    rows: Array  # all of their frames, or a vector for each
    counts: list[int]  # of each one's rows
    warnings: list[tuple[str, str]]  # (path, text)
    problems: list[str]


@lru_cache(maxsize=1)  # it is asked for the fingerprint and for the run
def facts(job: Job) -> Settings:
    front_end, utterances = job.named("features", job.config.features, ""), job.selection(labelled=False)
    if obstacle := front_end.obstacle():
        raise UserError(f"{job.options['features']} {obstacle}")
    degraded = set(utterances.column("condition")) != {CLEAN}
    # A recipe's manifest has the lengths and digests of the audio. Other data is scanned as it is read.
    unscanned = [] if all(utterances.column("digest")) else [source_state(u) for u in utterances]
    return {"front_end": front_end.pinned(), "utterances": utterances, "seed": job.seed * degraded, "files": unscanned}


def run(context: Context, front_end: FrontEnd, utterances: Selection, seed: int, files: list[str]) -> Product:
    def blocks() -> Iterator[Tree]:
        seconds, audio, counts = [], [], [0]
        for batch in _checked(batches):
            yield {"frames" if front_end.framed else "vectors": batch.rows}
            seconds += [u.seconds for u in batch.utterances]
            audio += [audio_number(u.digest) for u in batch.utterances]
            counts += batch.counts
        yield {"seconds": np.array(seconds), "audio": np.array(audio, np.uint64)}
        yield {"offsets": np.cumsum(counts)} if front_end.framed else {}

    if files:
        parts = in_parts(utterances.utterances, -(-len(utterances) // UNSCANNED_BATCH))
        batches = context.map(partial(_scan_and_extract, front_end, seed), parts)
    else:
        batches = context.map(partial(_extract, front_end, seed), [shard.utterances for shard in utterances.shards])
    settings = {FEATURES: front_end.model_dump()}
    return Product(f"features of {len(utterances)} recordings", settings, {"utterances": utterances.keys}, blocks())


def _extract(front_end: FrontEnd, seed: int, utterances: list[Utterance]) -> Batch:
    return Batch(utterances, *_joined(front_end.of_utterances(utterances, seed)), [], [])


def _scan_and_extract(front_end: FrontEnd, seed: int, utterances: Sequence[Utterance]) -> Batch:
    """Each recording is decoded once, for both. Only a little audio is held at a time."""
    waiting, scanned, features, warnings, problems = list(reversed(utterances)), [], [], [], []
    while waiting:
        with memo.batch():
            held: list[Utterance] = []
            while waiting and sum(u.seconds for u in held) < HELD_SECONDS:
                if isinstance(found := measure(u := waiting.pop(), keep_speech=True), str):
                    problems.append(f"{u.where}: {found}")
                else:
                    held.append(u._replace(digest=found[0], seconds=found[1]))
                    warnings += [(u.path, text) for text in found[2]]
            features += [] if problems else front_end.of_utterances(held, seed)
            scanned += held
    return Batch(scanned, *_joined(features), warnings, problems)


def _joined(features: list[Array]) -> tuple[Array, list[int]]:
    """In the worker, because the one process that writes is the bottleneck."""
    tables = [np.atleast_2d(own) for own in features]
    return np.concatenate(tables) if tables else np.empty(0), [len(table) for table in tables]


def _checked(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Warnings are given here, as several workers may have opened one file. All problems are told together."""
    from emofactor.audio.decode import warn_once

    problems: list[str] = []
    for batch in batches:
        for path, text in batch.warnings:
            warn_once(path, text)
        if not (problems := problems + batch.problems):
            yield batch
    raise_all(f"{len(problems)} recording(s) are unusable", problems)

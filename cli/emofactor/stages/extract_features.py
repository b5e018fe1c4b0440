"""Frames or a vector for each recording."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from emofactor.data.scan import scan_one, source_state
from emofactor.data.selection import Selection, audio_number
from emofactor.data.utterance import CLEAN, Utterance
from emofactor.features import FrontEnd
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES
from emofactor.stages.job import Job
from emofactor.store.checked_tables import SUFFIX, checksums_of
from emofactor.util.arrays import Array, Settings, Tree
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError, raise_all
from emofactor.util.workers import in_parts

UNSCANNED_BATCH = 24
HELD_SECONDS = 20


@dataclass
class Batch:
    utterances: list[Utterance] = field(default_factory=list)  # scanned
    rows: Array = field(default_factory=lambda: np.empty(0))  # all of their frames, or a vector for each
    counts: list[int] = field(default_factory=list)  # of each one's rows
    checksums: list[int] = field(default_factory=list)
    warnings: dict[str, list[str]] = field(default_factory=dict)  # by path
    problems: list[str] = field(default_factory=list)

    def fill(self, features: list[Array]) -> "Batch":
        """In the worker, because the one process that writes is the bottleneck."""
        tables = [np.atleast_2d(own) for own in features]
        self.counts = [len(table) for table in tables]
        if tables:
            self.rows = np.concatenate(tables, dtype=np.float32)
            self.checksums = checksums_of(self.rows, self.counts).tolist()
        return self


@lru_cache(maxsize=1)  # it is asked for the fingerprint and for the run
def facts(job: Job) -> Settings:
    front_end = job.named("features", job.config.features, "")
    utterances = job.selection(labelled=False)
    if front_end.obstacle():
        raise UserError(f"{job.options['features']} {front_end.obstacle()}")
    degraded = set(utterances.column("condition")) != {CLEAN}
    # A recipe's manifest has the lengths and digests of the audio. Other data is scanned as it is read.
    scanned = all(utterances.column("digest"))
    return {
        "front_end": front_end.pinned(),
        "utterances": utterances,
        "seed": job.seed if degraded else 0,
        "unscanned": [] if scanned else [source_state(u) for u in utterances],
    }


def run(context: Context, front_end: FrontEnd, utterances: Selection, seed: int, unscanned: list[str]) -> Product:
    if unscanned:
        parts = in_parts(utterances.utterances, -(-len(utterances) // UNSCANNED_BATCH))
        batches = context.map(partial(_scan_and_extract, front_end, seed), parts)
    else:
        shards = [shard.utterances for shard in utterances.shards]
        cache = context.cache if len(shards) == 1 else None  # a whole corpus's audio would not fit
        batches = context.map(partial(_extract, front_end, seed, cache), shards)
    return Product(
        f"features of {len(utterances)} recordings",
        {FEATURES: front_end.model_dump()},
        {"utterances": utterances.keys},
        _blocks(_checked(batches), front_end.framed),
    )


def _blocks(batches: Iterator[Batch], framed: bool) -> Iterator[Tree]:
    name = "frames" if framed else "vectors"
    scanned = []
    counts = [0]
    checksums = []
    for batch in batches:
        yield {name: batch.rows}
        scanned += batch.utterances
        counts += batch.counts
        checksums += batch.checksums
    yield {
        name + SUFFIX: np.array(checksums, np.uint64),
        "seconds": np.array([u.seconds for u in scanned]),
        "audio": np.array([audio_number(u.digest) for u in scanned], np.uint64),
    }
    if framed:
        yield {"offsets": np.cumsum(counts)}


def _extract(front_end: FrontEnd, seed: int, cache: Cache | None, utterances: list[Utterance]) -> Batch:
    return Batch(utterances).fill(front_end.of_utterances(utterances, seed, cache or Cache()))


def _scan_and_extract(front_end: FrontEnd, seed: int, utterances: Sequence[Utterance]) -> Batch:
    """Each recording is decoded once, for both. Only a little audio is held at a time."""
    batch = Batch()
    features = []
    waiting = deque(utterances)
    while waiting:
        cache = Cache()
        held: list[Utterance] = []
        while waiting and sum(u.seconds for u in held) < HELD_SECONDS:
            utterance = waiting.popleft()
            scanned = scan_one(utterance, cache)
            if isinstance(scanned, str):
                batch.problems.append(f"{utterance.where}: {scanned}")
            else:
                held.append(utterance._replace(digest=scanned.digest, seconds=scanned.seconds))
                batch.warnings.setdefault(utterance.path, []).extend(scanned.warnings)
        if not batch.problems:
            features += front_end.of_utterances(held, seed, cache)
        batch.utterances += held
    return batch.fill(features)


def _checked(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Warnings are given here, as several workers may have opened one file. All problems are told together."""
    from emofactor.audio.decode import warn_once

    problems: list[str] = []
    for batch in batches:
        for path, texts in batch.warnings.items():
            for text in texts:
                warn_once(path, text)
        problems += batch.problems
        if not problems:
            yield batch
    raise_all(f"{len(problems)} recording(s) are unusable", problems)

"""Jobs and their keys. A key covers exactly what the job's function is given, so equal keys mean equal results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from emofactor.pipeline.workers import in_parts
from emofactor.store.fingerprint import fingerprint

BLOCK_SECONDS = 120
BATCH_ROWS = 256

# command -> stage, in the order of running
STAGES = {
    "extract-features": 1,
    "train-ubm": 2,
    "accumulate-stats": 3,
    "train-eigenvoices": 4,
    "train-tv": 4,
    "train-emotion-space": 4,
    "extract-factors": 5,
    "train-backend": 6,
    "score": 6,
}


class Step(NamedTuple):
    kind: str  # of its archives
    command: str
    function: str  # in emofactor.steps
    version: int = 1  # raise it when the same inputs would give another result


FEATURES = Step("features", "extract-features", "features.extract")
EMBEDDINGS = Step("features", "extract-features", "features.import_embeddings")
UBM = Step("ubm", "train-ubm", "ubm.train")
STATS = Step("stats", "accumulate-stats", "stats.accumulate")
EIGENVOICES = Step("eigenvoices", "train-eigenvoices", "subspace.train_eigenvoices")
TOTAL_VARIABILITY = Step("total-variability", "train-tv", "subspace.train_total_variability")
EMOTION_SPACE = Step("emotion-space", "train-emotion-space", "emotion_space.train")
EMOTION_FACTORS = Step("factors", "extract-factors", "factors.emotion_factors")
FACTORS = Step("factors", "extract-factors", "factors.from_stats")
BACKEND = Step("backend", "train-backend", "scoring.train")
SCORES = Step("scores", "score", "scoring.score")
CALIBRATION = Step("calibration", "score", "scoring.calibrate")


@dataclass(frozen=True, eq=False)
class Stored:
    """An archive that exists, or that a job will write."""

    path: Path
    kind: str
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Rows:
    """One row of some archive for each utterance. Its fingerprint ignores whatever else those archives hold."""

    fingerprint: str
    places: Sequence[tuple[Stored, int]]
    seconds: Sequence[float]

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: Sequence[int]) -> "Rows":
        return Rows("", [self.places[row] for row in rows], [self.seconds[row] for row in rows])

    def runs(self) -> Iterator[tuple[Stored, list[int]]]:
        for stored, places in groupby(self.places, key=lambda place: place[0]):
            yield stored, [row for _, row in places]

    def blocks(self) -> list[range]:
        """Consecutive rows that are read together. Like the order of sums, they depend on these rows alone."""
        blocks, start, held = [], 0, 0.0
        for end, seconds in enumerate(self.seconds, 1):
            held += seconds
            if held >= BLOCK_SECONDS or end == len(self):
                blocks.append(range(start, end))
                start, held = end, 0.0
        return blocks

    def batches(self) -> list["Rows"]:
        """Equal parts with enough rows for efficient matrix products."""
        return [self.take(rows) for rows in in_parts(range(len(self)), -(-len(self) // BATCH_ROWS))]

    @cached_property
    def archives(self) -> list[Stored]:
        return list(dict.fromkeys(stored for stored, _ in self.places))


@dataclass(frozen=True, eq=False)
class Job:
    step: Step
    inputs: dict[str, Any]
    output: Stored
    description: str
    size: float  # an estimate of the archive's bytes
    seconds: float  # of audio that it trains on

    @cached_property
    def needs(self) -> list[Stored]:
        return list(_archives(self.inputs.values()))


def _archives(values: Iterable[Any]) -> Iterator[Stored]:
    for value in values:
        if isinstance(value, Stored):
            yield value
        elif isinstance(value, Rows):
            yield from value.archives
        elif isinstance(value, list) and value and isinstance(value[0], Stored | Rows):
            yield from _archives(value)


class Graph:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.jobs: dict[str, Job] = {}  # every job comes after those that it needs

    def add(self, step: Step, description: str, size: float = 1e5, seconds: float = 0, **inputs: Any) -> Stored:
        key = fingerprint(step.function, step.version, inputs)
        if key not in self.jobs:
            output = Stored(self.folder.joinpath(step.kind, f"{key}.h5"), step.kind, key)
            self.jobs[key] = Job(step, inputs, output, description, size, seconds)
        return self.jobs[key].output

    def behind(self, goals: Iterable[Stored]) -> list[Job]:
        """The jobs that these archives need, their own included, in an order that can be run."""
        wanted = {goal.fingerprint for goal in goals}
        for key, job in reversed(self.jobs.items()):
            if key in wanted:
                wanted.update(stored.fingerprint for stored in job.needs)
        return [job for key, job in self.jobs.items() if key in wanted]

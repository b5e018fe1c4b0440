"""What is known of a speaker when one of their recordings is scored: `none`, `enrolled` or `pooled`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emofactor.util.arrays import Array

ENROLMENT_RECORDINGS = 3
VARIANCE_PRIOR_RECORDINGS = 2
UNSEEN_NEUTRAL_SHARE = 0.7
BLOCK_ROWS = 256


class Speakers(NamedTuple):
    """What normalisation may know of each row. `none` knows nothing, and only `enrolled` sees a label."""

    numbers: Sequence[int] = ()  # who speaks
    neutral: Sequence[bool] | None = None

    @property
    def pooled(self) -> bool:
        return bool(self.numbers) and self.neutral is None

    def take(self, rows: Array) -> "Speakers":
        numbers = [self.numbers[row] for row in rows] if self.numbers else ()
        neutral = None if self.neutral is None else [self.neutral[row] for row in rows]
        return Speakers(numbers, neutral)

    def blocks(self, count: int) -> list[Array]:
        """The `count` rows in blocks of a bounded size, but with each speaker's rows in one block."""
        blocks: list[list[int]] = [[]]
        for rows in rows_by(self.numbers or range(count)):
            if len(blocks[-1]) >= BLOCK_ROWS:
                blocks.append([])
            blocks[-1] += rows
        return [np.array(rows) for rows in blocks]


NOBODY = Speakers()


@dataclass(frozen=True)
class Reference:
    members: list[int]  # these rows are normalised
    known: list[int]  # by what these rows tell of their speaker


def rows_by(labels: Iterable[Hashable]) -> list[list[int]]:
    """The rows of each label, in the order of first appearance."""
    rows = defaultdict(list)
    for row, label in enumerate(labels):
        rows[label].append(row)
    return list(rows.values())


def references(speakers: Sequence[Hashable], neutral: Sequence[bool]) -> list[Reference]:
    """`enrolled`: three of the speaker's neutral recordings in rotation, never the recording itself."""
    members = defaultdict(list)
    for rows in rows_by(speakers):
        neutral_rows = [row for row in rows if neutral[row]]
        candidates = min(len(neutral_rows), ENROLMENT_RECORDINGS + 1)
        for place, row in enumerate(rows):
            rotation = [neutral_rows[(place + step) % len(neutral_rows)] for step in range(candidates)]
            known = [other for other in rotation if other != row][:ENROLMENT_RECORDINGS]
            members[tuple(sorted(known))].append(row)
    return [Reference(rows, list(known)) for known, rows in members.items()]


def enrolled_means(vectors: Array, speakers: Speakers) -> Array:
    """For each row, the mean of the neutral recordings that enrol its speaker."""
    means = np.empty_like(vectors)
    for reference in references(speakers.numbers, speakers.neutral or ()):
        means[reference.members] = vectors[reference.known].mean(axis=0)
    return means


def standardised(vectors: Array, speakers: Sequence[Hashable], variance: Array) -> Array:
    """`pooled`: zero mean and unit variance by speaker. The training `variance` is a prior, for few recordings."""
    scaled = np.empty_like(vectors)
    for rows in rows_by(speakers):
        centred = vectors[rows] - vectors[rows].mean(axis=0)
        squares = np.square(centred).sum(axis=0) + VARIANCE_PRIOR_RECORDINGS * variance
        scaled[rows] = centred / np.sqrt(squares / (len(rows) + VARIANCE_PRIOR_RECORDINGS) + 1e-12)
    return scaled


def usual_neutral(vectors: Array, neutral: Sequence[bool]) -> Array:
    """Where a new speaker's neutral vectors are expected. They look less neutral than those of the training set."""
    overall = vectors.mean(axis=0)
    return overall + UNSEEN_NEUTRAL_SHARE * (vectors[np.array(neutral)].mean(axis=0) - overall)


def relative_to(vectors: Array, enrolled: Array, usual: Array, weight: float) -> Array:
    """`enrolled`: subtract part of the speaker's neutral offset. Three recordings are too noisy to subtract it all."""
    return vectors - weight * (enrolled - usual)

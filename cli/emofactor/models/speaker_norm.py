"""What is known of a speaker when one of their recordings is scored: `none`, `enrolled` or `pooled`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from emofactor.arrays import Array

ENROLMENT_RECORDINGS = 3
VARIANCE_PRIOR_RECORDINGS = 2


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


def references(speakers: Sequence[Hashable], neutral: Sequence[bool] | None) -> list[Reference]:
    """`pooled`; or, told which recordings are neutral, `enrolled`: never with the recording itself."""
    if neutral is None:
        return [Reference(rows, rows) for rows in rows_by(speakers)]
    members = defaultdict(list)
    for rows in rows_by(speakers):
        stock = [row for row in rows if neutral[row]]
        for turn, row in enumerate(rows):
            rotation = (stock[(turn + step) % len(stock)] for step in range(min(len(stock), ENROLMENT_RECORDINGS + 1)))
            members[tuple(sorted([other for other in rotation if other != row][:ENROLMENT_RECORDINGS]))].append(row)
    return [Reference(rows, list(known)) for known, rows in members.items()]


def standardised(vectors: Array, spread: Array) -> Array:
    """One speaker's vectors at zero mean and unit variance. `spread`, the training variance, steadies few recordings."""
    centred = vectors - vectors.mean(axis=0)
    variance = (np.square(centred).sum(axis=0) + VARIANCE_PRIOR_RECORDINGS * spread) / (
        len(vectors) + VARIANCE_PRIOR_RECORDINGS
    )
    return centred / np.sqrt(variance + 1e-12)


def relative_to(vectors: Array, neutral_mean: Array, weight: float) -> Array:
    """Three recordings give a noisy mean, so only a share of it is removed."""
    return vectors - weight * neutral_mean

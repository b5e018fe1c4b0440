"""How much a recording resembles the training set: a weight that flattens the scores of those that do not.

A Gaussian describes the training vectors of each representation. Held-out training speakers show how far from it a
new speaker of the same corpus lies. That distance depends on the kind of recording: a short or angry one lies further
out than a long, calm one. So it is predicted from the vector, and only the surplus counts.
"""

from dataclasses import dataclass

import numpy as np

from emofactor.models.groups import numbered
from emofactor.models.standardise import Standardiser, fit_standardiser
from emofactor.util.arrays import Array

# Random samples of these sizes bound the time and the storage.
MAX_COLUMNS = 512
MAX_ROWS = 4_000

MIN_ROWS = 12
GROUPS = 3
CLIP_DEVIATIONS = 3.0
SHRINKAGE = 0.5  # added to the diagonal of the correlation matrix
FAMILIAR_SHARE = 0.85  # of the held-out recordings keep their full weight
HALF_WAY_DEVIATIONS = 0.75  # this far beyond them, in their standard deviations, it is half way to the least weight
LEAST_WEIGHT = 0.25


@dataclass(frozen=True)
class Gaussian(Standardiser):
    """Of some columns of one representation."""

    columns: Array
    precision: Array
    slope: Array  # predicts a vector's log distance
    expected_range: Array  # the least and the greatest of those predictions in training
    spread: float  # of the surplus distance, among held-out speakers

    def surplus(self, vectors: Array) -> Array:
        """How much further out each row lies than expected, in units of `spread`."""
        scaled = self.standardise(vectors[:, self.columns], CLIP_DEVIATIONS)
        expected = np.clip(scaled @ self.slope, *self.expected_range)
        return (_log_distances(scaled, self.precision) - expected) / self.spread


@dataclass(frozen=True)
class Familiarity:
    parts: list[Gaussian]  # one for each representation
    limit: float  # of the summed surplus; up to here a recording keeps its full weight
    spread: float

    def of(self, parts: list[Array]) -> Array:
        """For each row, a factor in (0, 1] on its calibrated scores."""
        surplus = np.zeros(len(parts[0]))
        for gaussian, vectors in zip(self.parts, parts, strict=True):
            surplus += gaussian.surplus(vectors)
        excess = np.maximum(surplus - self.limit, 0) / self.spread
        return LEAST_WEIGHT + (1 - LEAST_WEIGHT) / (1 + (excess / HALF_WAY_DEVIATIONS) ** 2)


def fit_familiarity(parts: list[Array], speakers: Array, recordings: Array | None = None) -> Familiarity | None:
    """`parts` holds (row, value) for each representation, before any scaling. None if there are too few rows.

    `speakers` and `recordings` name each row's speaker and original recording; degraded copies share both.
    """
    rng = np.random.default_rng(0)
    groups = numbered(speakers)
    if not groups.any():  # one speaker: hold out recordings
        groups = np.arange(len(groups)) if recordings is None else numbered(recordings)
    rows = np.sort(rng.permutation(len(groups))[:MAX_ROWS])
    groups = numbered(groups[rows]) % GROUPS
    if len(rows) < MIN_ROWS or not groups.any():
        return None
    gaussians = []
    total = np.zeros(len(rows))
    for part in parts:
        columns = np.sort(rng.permutation(part.shape[1])[:MAX_COLUMNS])
        gaussian, surplus = _fit_gaussian(part[np.ix_(rows, columns)].astype(np.float32), columns, groups)
        gaussians.append(gaussian)
        total += surplus / gaussian.spread
    return Familiarity(gaussians, limit=float(np.quantile(total, FAMILIAR_SHARE)), spread=_spread(total))


def _fit_gaussian(vectors: Array, columns: Array, groups: Array) -> tuple[Gaussian, Array]:
    """The model, and each row's surplus distance under a model fitted without its group."""
    standardiser = fit_standardiser(vectors)
    scaled = standardiser.standardise(vectors, CLIP_DEVIATIONS)
    held_out = groups == np.unique(groups)[:, None]  # (group, row)
    scatters = [members.T @ members for members in (scaled[held] for held in held_out)]

    precisions = []
    distances = np.empty(len(vectors), np.float32)
    for held, scatter in zip(held_out, scatters, strict=True):
        centre = scaled[~held].mean(axis=0)
        scatter_of_others = sum(other for other in scatters if other is not scatter)
        covariance = scatter_of_others / int((~held).sum()) - np.outer(centre, centre)
        precisions.append(_shrunk_inverse(covariance))
        distances[held] = _log_distances(scaled[held] - centre, precisions[-1])

    slopes = []
    expected = np.empty(len(vectors), np.float32)
    for held, precision in zip(held_out, precisions, strict=True):
        centred = distances[~held] - distances[~held].mean()
        slopes.append(precision @ (centred @ scaled[~held]) / len(centred))  # the Gaussian's conditional mean
        expected[held] = scaled[held] @ slopes[-1]

    # Means of the groups' models: new recordings would lie nearer to one fitted on all rows than held-out ones did.
    gaussian = Gaussian(
        mean=standardiser.mean,
        scale=standardiser.scale,
        columns=columns,
        precision=np.mean(precisions, axis=0),
        slope=np.mean(slopes, axis=0),
        expected_range=np.array([expected.min(), expected.max()]),
        spread=_spread(distances - expected),
    )
    return gaussian, distances - expected


def _shrunk_inverse(covariance: Array) -> Array:
    from scipy.linalg.lapack import spotrf, strtri

    covariance[np.diag_indices_from(covariance)] += SHRINKAGE
    cholesky, _ = spotrf(covariance.T, overwrite_a=True)
    root, _ = strtri(cholesky, overwrite_c=True)
    return root @ root.T


def _log_distances(scaled: Array, precision: Array) -> Array:
    """Of the squared Mahalanobis distance. The small term keeps vectors at the mean from stretching the spread."""
    return np.log(np.mean(scaled @ precision * scaled, axis=1) + 0.05)


def _spread(distances: Array) -> float:
    return max(float(distances.std()), 1e-3)

"""How much a recording resembles the training set: a weight that flattens the scores of those that do not.

A Gaussian describes the training vectors of each representation. Held-out training speakers show how far from it a
new speaker of the same corpus lies. That distance depends on the kind of recording: a short or angry one lies further
out than a long, calm one. So it is predicted from the vector, and only the surplus counts.
"""

import numpy as np

from emofactor.util.arrays import Array, Tree

MAX_COLUMNS, MAX_ROWS = 512, 4_000  # random samples of these sizes bound the time and the storage
MIN_ROWS = 12
GROUPS = 3
CLIP_DEVIATIONS = 3.0
SHRINKAGE = 0.5  # added to the diagonal of the correlation matrix
FAMILIAR_SHARE = 0.85  # of the held-out recordings keep their full weight
HALF_WAY_DEVIATIONS = 0.75  # this far beyond them, in their standard deviations, it is half way to the least weight
LEAST_WEIGHT = 0.25


def fit(parts: list[Array], speakers: Array, recordings: Array | None = None) -> Tree:
    """`parts` holds (row, value) for each representation, before any scaling.

    `speakers` and `recordings` name each row's person and source recording; degraded copies share both.
    """
    rng = np.random.default_rng(0)
    groups = np.unique(speakers, return_inverse=True)[1]
    if not groups.any():  # one speaker: hold out recordings
        groups = np.arange(len(groups)) if recordings is None else np.unique(recordings, return_inverse=True)[1]
    rows = np.sort(rng.permutation(len(groups))[:MAX_ROWS])
    groups = np.unique(groups[rows], return_inverse=True)[1] % GROUPS
    if len(rows) < MIN_ROWS or not groups.any():
        return {}
    models, total = {}, np.zeros(len(rows))
    for index, part in enumerate(parts):
        columns = np.sort(rng.permutation(part.shape[1])[:MAX_COLUMNS])
        model, surplus = _fit_part(part[np.ix_(rows, columns)].astype(np.float32), groups)
        models[str(index)] = model | {"columns": columns, "spread": _spread(surplus)}
        total += surplus / _spread(surplus)
    return {"parts": models, "limit": np.quantile(total, FAMILIAR_SHARE), "spread": _spread(total)}


def familiarity(tree: Tree, parts: list[Array]) -> Array:
    """For each row, a factor in (0, 1] on its calibrated scores. It is 1 if there was too little to fit on."""
    if not tree:
        return np.ones(len(parts[0]))
    total = np.zeros(len(parts[0]))
    for index, model in tree["parts"].items():
        scaled = _scaled(model, parts[int(index)][:, model["columns"]])
        expected = np.clip(scaled @ model["slope"], *model["expected_range"])
        total += (_log_distances(scaled, model["precision"]) - expected) / model["spread"]
    excess = np.maximum(total - tree["limit"], 0) / tree["spread"]
    return LEAST_WEIGHT + (1 - LEAST_WEIGHT) / (1 + (excess / HALF_WAY_DEVIATIONS) ** 2)


def _fit_part(vectors: Array, groups: Array) -> tuple[Tree, Array]:
    """One representation's model, and each row's surplus distance under a model fitted without its group."""
    from scipy.linalg.lapack import spotrf, strtri

    mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
    varies = deviation > 1e-5 * np.abs(mean) + 1e-20
    model = {"mean": mean, "scale": varies / np.where(varies, deviation, 1)}
    scaled, held_out = _scaled(model, vectors), groups == np.unique(groups)[:, None]
    distances, expected = np.empty((2, len(vectors)), np.float32)
    precisions, slopes = [], []
    scatters = [(own := scaled[held]).T @ own for held in held_out]
    for held, scatter in zip(held_out, scatters, strict=True):
        centre, count = scaled[~held].mean(axis=0), int((~held).sum())
        covariance = sum(other for other in scatters if other is not scatter) / count - np.outer(centre, centre)
        covariance[np.diag_indices_from(covariance)] += SHRINKAGE
        root = strtri(spotrf(covariance.T, overwrite_a=True)[0], overwrite_c=True)[0]
        precisions.append(root @ root.T)
        distances[held] = _log_distances(scaled[held] - centre, precisions[-1])
    for held, precision in zip(held_out, precisions, strict=True):  # ridge regression, which shares the inverse
        slopes.append(precision @ ((distances[~held] - distances[~held].mean()) @ scaled[~held]) / int((~held).sum()))
        expected[held] = scaled[held] @ slopes[-1]
    # Means of the groups' models: new recordings would lie nearer to one fitted on all rows than held-out ones did.
    model |= {"precision": np.mean(precisions, axis=0), "slope": np.mean(slopes, axis=0)}
    return model | {"expected_range": np.array([expected.min(), expected.max()])}, distances - expected


def _scaled(model: Tree, vectors: Array) -> Array:
    return np.clip((vectors - model["mean"]) * model["scale"], -CLIP_DEVIATIONS, CLIP_DEVIATIONS)


def _log_distances(scaled: Array, precision: Array) -> Array:
    """Of the squared Mahalanobis distance. The small term keeps vectors at the mean from stretching the spread."""
    return np.log(np.mean(scaled @ precision * scaled, axis=1) + 0.05)


def _spread(distances: Array) -> float:
    return max(float(distances.std()), 1e-3)

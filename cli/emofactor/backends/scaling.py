"""What happens to vectors before a back end sees them: selection and scaling, fitted on training vectors."""

import numpy as np

from emofactor.backends.ridge import Ridge
from emofactor.util.arrays import Array, Tree

CLIP_DEVIATIONS = 5.0
KEPT_EACH_ROUND = 0.8


def fit(vectors: Array, labels: Array, method: str, select: int) -> Tree:
    """`standard`: unit variance in each column. `length`: centred, then of one length. `none`: as they are."""
    mean = vectors.mean(axis=0)
    deviation = vectors.std(axis=0, mean=mean[None])
    varies = deviation > 1e-6 * np.abs(mean) + 1e-20
    scale = varies / np.where(varies, deviation, 1) if method == "standard" else np.ones_like(mean)
    scaling = {"mean": mean * (method != "none"), "scale": scale.astype(vectors.dtype)}
    if 0 < select < vectors.shape[1]:
        scaling["columns"] = _eliminate(apply(scaling, vectors, method), labels, select)
    return scaling


def apply(scaling: Tree, vectors: Array, method: str) -> Array:
    scaled = vectors - scaling["mean"]
    scaled *= scaling["scale"]
    if method == "standard":
        np.clip(scaled, -CLIP_DEVIATIONS, CLIP_DEVIATIONS, out=scaled)
    if method == "length":
        scaled *= scaled.shape[1] ** 0.5 / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-12)
    return scaled[:, scaling["columns"]] if "columns" in scaling else scaled


def _eliminate(vectors: Array, labels: Array, count: int) -> Array:
    """Recursive feature elimination: drop the columns that a ridge classifier leans on least."""
    columns, ridge = np.arange(vectors.shape[1]), Ridge(type="ridge", penalty=1.0)
    while len(columns) > count:
        importance = np.square(ridge.fit(vectors[:, columns], labels, seed=0)["weights"]).sum(axis=1)
        columns = columns[np.argsort(-importance, kind="stable")[: max(count, int(KEPT_EACH_ROUND * len(columns)))]]
    return np.sort(columns)

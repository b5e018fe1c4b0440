"""Which segments of one channel are one speaker's: average-linkage clustering of their speaker embeddings."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from emofactor.util.arrays import Array

NOISY_SECONDS = 1.0  # at this length, half of the embedding's variance is noise
BLOCK = 200  # segments join the groups so far this many at a time, which bounds the memory


class Threshold(NamedTuple):
    """The least similarity at which two groups join, by the seconds of speech in the smaller one."""

    seconds: tuple[float, ...]
    similarity: tuple[float, ...]


STRICT = Threshold(seconds=(1.0, 2.0), similarity=(0.4, 0.7))  # someone who is upset may get two groups
LENIENT = Threshold(seconds=(2.0, 6.0, 15.0), similarity=(0.3, 0.5, 0.6))


def centres(embeddings: Array, seconds: Array, groups: Array) -> Array:
    """A vector for each group. The product of two is the similarity that long segments of them would have."""
    weights = sparse.csr_array((seconds, (groups, np.arange(len(groups)))))
    return weights @ embeddings / (weights @ _reliability(seconds))[:, None]


def pure_groups(embeddings: Array, seconds: Array) -> Array:
    """A group for each segment, numbered from 0 in the order of time. A group rarely holds two speakers."""
    groups = np.zeros(0, int)
    for start in range(0, len(embeddings), BLOCK):
        end = min(start + BLOCK, len(embeddings))
        singletons = groups.max(initial=-1) + 1 + np.arange(end - start)
        groups = _merged(embeddings[:end], seconds[:end], np.r_[groups, singletons], STRICT)
    return groups


def speakers(embeddings: Array, seconds: Array) -> Array:
    """The same, with each small group joined to the speaker that it is most like."""
    return _merged(embeddings, seconds, pure_groups(embeddings, seconds), LENIENT)


def _reliability(seconds: Array) -> Array:
    return np.sqrt(seconds / (seconds + NOISY_SECONDS))


def _merged(embeddings: Array, seconds: Array, groups: Array, threshold: Threshold) -> Array:
    """Joins the two most similar groups, again and again, while they pass the threshold."""
    means = centres(embeddings, seconds, groups)
    mass = np.bincount(groups, seconds * _reliability(seconds))
    total_seconds = np.bincount(groups, seconds)
    joined_to = np.arange(len(means))
    similarity = means @ means.T
    np.fill_diagonal(similarity, -np.inf)
    while True:
        close = similarity > np.interp(total_seconds, threshold.seconds, threshold.similarity)
        if not close.any():
            return np.unique(joined_to, return_inverse=True)[1][groups]
        pair = sorted(divmod(int(np.where(close, similarity, -np.inf).argmax()), len(means)))
        kept, gone = pair
        similarity[kept] = similarity[:, kept] = np.average(similarity[pair], axis=0, weights=mass[pair])
        similarity[gone] = similarity[:, gone] = -np.inf
        mass[kept] += mass[gone]
        total_seconds[kept] += total_seconds[gone]
        joined_to[joined_to == gone] = kept

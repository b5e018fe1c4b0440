"""Which stretches of one channel are one speaker's: average-linkage clustering of their voices."""

import numpy as np
from scipy import sparse

from emofactor.util.arrays import Array

# (seconds of speech in the smaller of two groups, the least similarity at which they join)
ONE_VOICE = ((1.0, 2.0), (0.4, 0.7))  # so strict that someone who is upset may have two
ONE_SPEAKER = ((2.0, 6.0, 15.0), (0.3, 0.5, 0.6))
NOISY_SECONDS = 1.0  # half of the voice of a stretch this long is chance
BLOCK = 200  # stretches join the groups so far this many at a time, which bounds the memory

Curve = tuple[tuple[float, ...], tuple[float, ...]]


def centres(voices: Array, seconds: Array, groups: Array) -> Array:
    """A vector for each group. The product of two is the similarity that long stretches of them would have."""
    weights = sparse.csr_array((seconds, (groups, np.arange(len(groups)))))
    return weights @ voices / (weights @ _reliability(seconds))[:, None]


def voice_groups(voices: Array, seconds: Array) -> Array:
    """A group for each stretch, numbered from 0 as they are first heard. A group rarely holds two people."""
    groups = np.zeros(0, int)
    for start in range(0, len(voices), BLOCK):
        end = min(start + BLOCK, len(voices))
        groups = np.r_[groups, groups.max(initial=-1) + 1 + np.arange(end - start)]
        groups = _merged(voices[:end], seconds[:end], groups, ONE_VOICE)
    return groups


def speakers(voices: Array, seconds: Array) -> Array:
    """The same, with each small group joined to the speaker that it is most like."""
    return _merged(voices, seconds, voice_groups(voices, seconds), ONE_SPEAKER)


def _reliability(seconds: Array) -> Array:
    return np.sqrt(seconds / (seconds + NOISY_SECONDS))


def _merged(voices: Array, seconds: Array, groups: Array, least: Curve) -> Array:
    means, mass = centres(voices, seconds, groups), np.bincount(groups, seconds * _reliability(seconds))
    alike, total, owner = means @ means.T, np.bincount(groups, seconds), np.arange(len(means))
    np.fill_diagonal(alike, -np.inf)
    while (close := alike > np.interp(total, *least)).any():
        kept, gone = pair = sorted(divmod(int(np.where(close, alike, -np.inf).argmax()), len(means)))
        alike[kept] = alike[:, kept] = np.average(alike[pair], axis=0, weights=mass[pair])
        alike[gone] = alike[:, gone] = -np.inf
        mass[kept], total[kept], owner[owner == gone] = mass[pair].sum(), total[pair].sum(), kept
    return np.unique(owner, return_inverse=True)[1][groups]

"""Which segments of one channel are one speaker's: average-linkage clustering of their speaker embeddings."""

from typing import NamedTuple

import numpy as np
import scipy

from emofactor.audio.clean import runs
from emofactor.inference.same_speaker import Samples, log_ratios, upset_of
from emofactor.inference.speaker_embedding import unit
from emofactor.models.groups import group_sums
from emofactor.util.arrays import Array

NOISY_SECONDS = 1.0  # at this length, half of the embedding's variance is noise
BLOCK = 200  # segments join the groups so far this many at a time, which bounds the memory
# Log prior odds that upset speech is an outburst of a calm speaker:
OUTBURST = 2.0
ANOTHER_TURN = -1.5  # for each time that it comes again


class Threshold(NamedTuple):
    """The least similarity at which two groups join, by the seconds of speech in the smaller one."""

    seconds: tuple[float, ...]
    similarity: tuple[float, ...]


STRICT = Threshold(seconds=(1.0, 2.0), similarity=(0.4, 0.7))  # someone who is upset may get two groups
LENIENT = Threshold(seconds=(2.0, 6.0, 15.0), similarity=(0.3, 0.5, 0.6))


def centres(embeddings: Array, seconds: Array, groups: Array) -> Array:
    """A vector for each group. The product of two is the similarity that long segments of them would have."""
    weights = scipy.sparse.csr_array((seconds, (groups, np.arange(len(groups)))))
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


def with_outbursts_joined(who: Array, embeddings: Array, seconds: Array, probabilities: Array) -> Array:
    """Someone who shouts or cries sounds like a second speaker, but does not take turns with the first.

    `who` numbers each segment's speaker, in the order of time. `probabilities` is (segment, emotion).
    """
    totals = np.bincount(who, seconds)
    means = unit(centres(embeddings, seconds, who))
    moods = group_sums(seconds[:, None] * probabilities, who) / totals[:, None]
    joined = who.copy()
    longest_first = np.argsort(-totals, kind="stable")
    for place, speaker in enumerate(longest_first[1:], 1):
        hosts = [host for host in longest_first[:place] if (joined == host).any()]
        upset = upset_of(abs(moods[hosts] - moods[speaker]).sum(axis=1) / 2)
        own = Samples(means[[speaker]], totals[[speaker]], np.zeros(1))
        evidence = log_ratios(own, Samples(means[hosts], totals[hosts], upset))[0]
        turns = len(runs(who == speaker)[0])
        log_odds = np.where(upset > 0.5, evidence + OUTBURST + ANOTHER_TURN * (turns - 1), -np.inf)
        if log_odds.max() > 0:
            joined[who == speaker] = hosts[log_odds.argmax()]
    return joined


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

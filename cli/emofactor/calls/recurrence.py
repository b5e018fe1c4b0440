"""Find each client as the speaker who recurs in their calls, and is in no other client's.

A carer recurs too, but is shared: they also appear in other clients' calls.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from emofactor.calls.parties import BACKGROUND_DB
from emofactor.inference.speaker_embedding import unit
from emofactor.util.arrays import Array

# A speaker's ratio is their best match in other clients' calls, over how well they match themselves.
SHARED_RATIO = 0.7  # above this, the speaker is shared
LEAST_RATIO = 0.45  # above this too, if their ratio exceeds that of another recurring speaker by RATIO_MARGIN
RATIO_MARGIN = 0.2

# Cosines of speaker embeddings:
CLOSE = 0.7  # a speaker this similar to a client is surely that client
SAME = 0.65  # above this, two appearances are one speaker
DOUBTFUL = 0.5
WEAK = 0.4

RUNNER_UP = 0.6  # if a second speaker is in more than this share as many calls, the client is unclear
PRIOR_CALLS = 1.0  # the weight of the usual self-similarity in the estimate of one speaker's
# Whitening adds SHRINKAGE + (FEW_EMBEDDINGS / n)**2 to each variance, so it does little with few embeddings.
SHRINKAGE = 0.012
FEW_EMBEDDINGS = 3.0
BLOCK = 512  # speakers that are compared with all others at once


class Appearance(NamedTuple):
    """One speaker in one call."""

    call: int
    embedding: Array
    level: float  # in dB, against the call's loudest speaker


@dataclass
class Client:
    appearances: list[Appearance] = field(default_factory=list)  # of everyone in their calls
    known: list[Array] = field(default_factory=list)  # the client's embeddings, from channels and profiles
    # What `identify` finds:
    embedding: Array | None = None
    carers: list[Array] = field(default_factory=list)


def identify(clients: list[Client]) -> None:
    """Set each client's `embedding`, where it can be told, and their `carers`."""
    for client in clients:
        client.embedding = unit(np.mean(client.known, axis=0)) if client.known else None
    clients = [client for client in clients if client.appearances]
    if not clients:
        return

    # Group each client's appearances into speakers, then number the speakers through all clients.
    local_speakers = [_cluster(client.appearances) for client in clients]
    speaker_counts = [speakers.max() + 1 for speakers in local_speakers]
    bounds = np.cumsum([0, *speaker_counts])
    speaker_of = np.concatenate([speakers + first for speakers, first in zip(local_speakers, bounds[:-1], strict=True)])
    embeddings = np.array([one.embedding for client in clients for one in client.appearances])

    # From here on, arrays have a row for each speaker.
    client_of = np.repeat(np.arange(len(clients)), speaker_counts)
    counts = np.bincount(speaker_of)
    centres = unit(_means(embeddings, speaker_of))
    whitened = _means(_whitened(embeddings), speaker_of)

    # The second pass leaves out the clients that the first found, so two similar clients do not seem shared.
    for _ in range(2):
        found = np.array([np.zeros_like(centres[0]) if one.embedding is None else one.embedding for one in clients])
        may_be_carer = _cosines(centres, found[client_of]) < CLOSE
        match, elsewhere = _best_elsewhere(whitened, client_of, may_be_carer)
        elsewhere[_cosines(centres, centres[match]) <= SAME] = 0  # a match must also hold without whitening
        self_similarity = _self_similarity(whitened, counts, elsewhere)
        ratios = elsewhere / np.sqrt(self_similarity * self_similarity[match])
        for client, speakers, (first, end) in zip(clients, local_speakers, pairwise(bounds), strict=True):
            _settle(client, speakers, centres[first:end], ratios[first:end])


def _cluster(appearances: list[Appearance]) -> Array:
    """A speaker's number, from 0, for each appearance."""
    if len(appearances) == 1:
        return np.zeros(1, int)
    tree = linkage(np.array([one.embedding for one in appearances]), "average", "cosine")
    return fcluster(tree, 1 - SAME, "distance") - 1


def _cosines(left: Array, right: Array) -> Array:
    """Row by row, of unit vectors."""
    return np.einsum("sd,sd->s", left, right)


def _means(vectors: Array, groups: Array) -> Array:
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(sums, groups, vectors)
    return sums / np.bincount(groups)[:, None].astype(vectors.dtype)


def _whitened(embeddings: Array) -> Array:
    """Give less weight to what many of the service's speakers share, such as sex, language and telephone line."""
    variances, axes = np.linalg.eigh(embeddings.T @ embeddings / len(embeddings))
    floor = np.float32(SHRINKAGE + (FEW_EMBEDDINGS / len(embeddings)) ** 2)
    return unit(embeddings @ axes / np.sqrt(variances + floor))


def _best_elsewhere(vectors: Array, client_of: Array, allowed: Array) -> tuple[Array, Array]:
    """For each speaker, the most similar allowed one in other clients' calls, and that similarity."""
    match = np.zeros(len(vectors), int)
    best = np.zeros(len(vectors))
    for start in range(0, len(vectors), BLOCK):
        rows = slice(start, start + BLOCK)
        of_other_client = client_of[rows, None] != client_of
        similarities = np.where(allowed & of_other_client, vectors[rows] @ vectors.T, 0)
        match[rows] = similarities.argmax(axis=1)
        best[rows] = similarities.max(axis=1)
    return match, best


def _self_similarity(means: Array, counts: Array, elsewhere: Array) -> Array:
    """How alike two calls of each speaker are, pulled towards the usual value for speakers with few calls."""
    # The mean cosine over all pairs of n unit vectors is (n |mean|^2 - 1) / (n - 1).
    measured = ((means**2).sum(axis=1) * counts - 1) / np.maximum(counts - 1, 1)
    recurs = counts > 1
    # If nobody recurs within a client's calls, the better matches between clients stand in.
    usual = np.median(measured[recurs]) if recurs.any() else np.quantile(elsewhere, 0.75)
    estimate = (measured * (counts - 1) + PRIOR_CALLS * usual) / (counts - 1 + PRIOR_CALLS)
    return np.maximum(estimate, 1e-3)


def _settle(client: Client, speakers: Array, centres: Array, ratios: Array) -> None:
    """Pick the client and the carers. `speakers` has a row for each appearance, the others for each speaker."""
    least = ratios[np.bincount(speakers) > 1].min(initial=np.inf)
    shared = ratios > np.clip(least + RATIO_MARGIN, LEAST_RATIO, SHARED_RATIO)
    if not client.known:
        # A lone speaker may be a carer who leaves a message, so such calls count only if there are no others.
        calls = np.array([one.call for one in client.appearances])
        alone = _alone(calls)
        counted = alone if alone.all() and len(calls) > 1 else ~alone
        rows = np.flatnonzero(counted & ~shared[speakers])
        candidates = [client.appearances[row] for row in rows]
        client.embedding = _recurring(candidates, speakers[rows], total_calls=len(set(calls[counted])))
    if client.embedding is not None:
        client.carers = [centre for centre in centres[shared] if centre @ client.embedding < CLOSE]


def _recurring(appearances: list[Appearance], speakers: Array, total_calls: int) -> Array | None:
    """The embedding of the speaker who is in at least half of the calls, if no other comes close."""
    if not appearances:
        return None
    calls = np.array([one.call for one in appearances])
    embeddings = np.array([one.embedding for one in appearances])
    levels = np.array([one.level for one in appearances])

    def calls_with(flags: Array) -> int:
        return len(set(calls[flags]))

    def prominence(speaker: int) -> tuple[int, float]:
        return calls_with(speakers == speaker), levels[speakers == speaker].mean()

    chosen = speakers == max(set(speakers), key=prominence)
    # In a call with no other candidate, a weak match is the same speaker, upset.
    centre = unit(embeddings[chosen].sum(axis=0))
    chosen |= (embeddings @ centre > WEAK) & _alone(calls)

    rivals = ~chosen & (levels > levels[chosen].mean() - BACKGROUND_DB)
    rival_calls = max((calls_with(rivals & (embeddings @ one > DOUBTFUL)) for one in embeddings[rivals]), default=0)
    if calls_with(chosen) < total_calls / 2 or rival_calls > RUNNER_UP * calls_with(chosen):
        return None
    return unit(embeddings[chosen].sum(axis=0))


def _alone(calls: Array) -> Array:
    """Flag the appearances that are the only one of their call."""
    return (calls[:, None] == calls).sum(axis=1) == 1

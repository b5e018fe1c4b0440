"""A client's voice is the one that recurs in their calls and not in other clients'."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from emofactor.calls.parties import BACKGROUND_DB, DOUBTFUL, SAME, WEAK
from emofactor.inference.voices import unit
from emofactor.util.arrays import Array

SHARED_RATIO = 0.7  # a voice is shared if other clients' calls match it this nearly as well as the client's own
LEAST_RATIO, RATIO_MARGIN = 0.45, 0.2  # or this nearly, and by this much more than another of their voices
CLOSE = 0.7  # the plain similarity of a voice that is surely someone's
RUNNER_UP = 0.6  # a second voice of their own may be in this share as many calls
SHRINKAGE, FEW_VOICES = 0.012, 3.0  # few voices say little of what is common
PRIOR_CALLS = 1.0  # in which a person is as like themselves as people usually are
BLOCK = 512


class Heard(NamedTuple):
    """One party to one call."""

    call: int
    vector: Array
    level: float  # against the loudest party


@dataclass
class Client:
    heard: list[Heard] = field(default_factory=list)
    known: list[Array] = field(default_factory=list)  # their voice, from channels and profiles
    # What `identify` finds:
    voice: Array | None = None
    carers: list[Array] = field(default_factory=list)


def identify(clients: list[Client]) -> None:
    for client in clients:
        client.voice = unit(np.mean(client.known, axis=0)) if client.known else None
    if not (clients := [client for client in clients if client.heard]):
        return
    people = [_people(client) for client in clients]
    owners = np.concatenate([np.full(who.max() + 1, index) for index, who in enumerate(people)])
    bounds = np.searchsorted(owners, np.arange(len(clients) + 1))
    person = np.concatenate([who + start for who, start in zip(people, bounds, strict=False)])
    vectors = np.array([party.vector for client in clients for party in client.heard])
    plain, sharp, counts = unit(_means(vectors, person)), _means(_sharpened(vectors), person), np.bincount(person)
    own = ((sharp**2).sum(axis=1) * counts - 1) / np.maximum(counts - 1, 1)  # the mean similarity of a person's calls
    for _ in range(2):  # a voice that is plainly one client's no longer makes a similar client's seem shared
        voices = np.array([0 * plain[0] if client.voice is None else client.voice for client in clients])
        free = np.einsum("pd,pd->p", plain, voices[owners]) < CLOSE
        match, alike = _best_elsewhere(sharp, owners, free)
        alike *= np.einsum("pd,pd->p", plain, plain[match]) > SAME
        usual = np.median(own[counts > 1]) if (counts > 1).any() else np.quantile(alike, 0.75)
        steady = np.maximum((own * (counts - 1) + PRIOR_CALLS * usual) / (counts - 1 + PRIOR_CALLS), 1e-3)
        ratios = alike / np.sqrt(steady * steady[match])
        for client, who, start, end in zip(clients, people, bounds[:-1], bounds[1:], strict=True):
            _settle(client, who, plain[start:end], ratios[start:end])


def _people(client: Client) -> Array:
    """A number for each party; the same for one person in several calls."""
    vectors = np.array([party.vector for party in client.heard])
    if len(vectors) == 1:
        return np.zeros(1, int)
    return fcluster(linkage(vectors, "average", "cosine"), 1 - SAME, "distance") - 1


def _means(vectors: Array, groups: Array) -> Array:
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(sums, groups, vectors)
    return sums / np.bincount(groups)[:, None].astype(vectors.dtype)


def _sharpened(vectors: Array) -> Array:
    """With less weight on what many of the service's voices have in common, such as their sex, language and lines."""
    variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    return unit(vectors @ axes / np.sqrt(variances + np.float32(SHRINKAGE + (FEW_VOICES / len(vectors)) ** 2)))


def _best_elsewhere(vectors: Array, owners: Array, free: Array) -> tuple[Array, Array]:
    """For each person, the most similar `free` one in other clients' calls, and that similarity."""
    match, best = np.zeros(len(owners), int), np.zeros(len(owners))
    for start in range(0, len(owners), BLOCK):
        rows = slice(start, start + BLOCK)
        alike = np.where(free & (owners[rows, None] != owners), vectors[rows] @ vectors.T, 0)
        match[rows], best[rows] = alike.argmax(axis=1), alike.max(axis=1)
    return match, best


def _settle(client: Client, who: Array, centres: Array, ratios: Array) -> None:
    """`ratios` say how well each person is matched in other clients' calls: about 1 if they are there too."""
    calls, vectors, levels = map(np.array, zip(*client.heard, strict=True))
    least = ratios[np.bincount(who) > 1].min(initial=np.inf)
    shared = ratios > np.clip(least + RATIO_MARGIN, LEAST_RATIO, SHARED_RATIO)
    if not client.known:
        alone = _alone(calls)  # as is a carer who leaves a message, so such calls count only if there are no others
        talks = alone if alone.all() and len(calls) > 1 else ~alone
        own = talks & ~shared[who]
        client.voice = _recurring(calls[own], vectors[own], levels[own], who[own], len(set(calls[talks])))
    if client.voice is not None:
        client.carers = [centre for centre in centres[shared] if centre @ client.voice < CLOSE]


def _recurring(calls: Array, vectors: Array, levels: Array, who: Array, total: int) -> Array | None:
    """Of the parties that no other client has, the one person who is in half of the calls and has no rival."""
    if not len(calls):
        return None
    first = who == max(set(who), key=lambda person: (len(set(calls[who == person])), levels[who == person].mean()))
    first |= (vectors @ unit(vectors[first].sum(axis=0)) > WEAK) & _alone(calls)  # the same person, upset
    rest, count = ~first & (levels > levels[first].mean() - BACKGROUND_DB), len(set(calls[first]))
    rival = max((len(set(calls[rest & (vectors @ one > DOUBTFUL)])) for one in vectors[rest]), default=0)
    return unit(vectors[first].sum(axis=0)) if count >= total / 2 and rival <= RUNNER_UP * count else None


def _alone(calls: Array) -> Array:
    return (calls[:, None] == calls).sum(axis=1) == 1

"""EM for eigenvoices and total variability alike, from a PCA start."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from emofactor.models import subspace
from emofactor.models.gmm import Gmm
from emofactor.models.stats import Stats
from emofactor.models.subspace import Expectations, Subspace
from emofactor.models.sums import Sums, Terms
from emofactor.representations import SubspaceSettings
from emofactor.stages.context import Context
from emofactor.util.arrays import Tree
from emofactor.util.workers import Workers, in_parts

MAX_TASKS = 64
POWER_STEPS = 2
OVERSAMPLING = 10
START_ROWS_PER_RANK = 8  # the start needs no more of the data than this
SHARED_SUM_BYTES = 1 << 27  # a larger sum is held once, and the threads add to it


class Block(NamedTuple):
    """Statistics that are read only when they are needed."""

    rows: int
    read: Callable[[], Stats]


def train(
    context: Context, name: str, ubm: Gmm, blocks: Sequence[Block], settings: SubspaceSettings, seed: int
) -> Tree:
    weights = ubm.weights
    size = ubm.means.size
    workers = context.workers
    rank = min(settings.rank, size)
    sum_bytes = 4 * rank * (size + len(weights) * rank // 2)
    rows = sum(block.rows for block in blocks)
    stride = max(1, rows // (START_ROWS_PER_RANK * rank))
    sample = blocks[::stride]

    def total(terms_of: Callable[[Stats], Terms], over: Sequence[Block]) -> Sums:
        if sum_bytes > SHARED_SUM_BYTES and workers is workers.local:
            return _summed(terms_of, over, workers)
        return workers.sum(partial(_summed, terms_of), in_parts(over, MAX_TASKS), sum_bytes)

    def power_step(state: Tree) -> Tree:
        shape = size, rank + OVERSAMPLING
        axes = state["axes"] if state else np.random.default_rng(seed).standard_normal(shape, np.float32)
        (product,) = total(partial(subspace.covariance_times, basis=axes, weights=weights), sample)
        axes, scatter = subspace.principal_axes(product, workers.local.map)
        return {"axes": axes, "scatter": scatter}

    def start(state: Tree) -> Tree:
        state = power_step(state)
        count = sum(block.rows for block in sample)
        loadings = subspace.pca_start(state["axes"][:, :rank], state["scatter"][:rank], count, weights)
        return {name: loadings, "objectives": []}

    def iteration(state: Tree) -> Tree:
        sums = Expectations(*total(Subspace(state[name]).e_step, blocks))
        loadings = np.empty_like(state[name])
        parts = subspace.slices(len(weights), rank)
        for part, solved in zip(parts, workers.local.map(partial(subspace.m_step, sums), parts), strict=True):
            loadings[part] = solved
        return {name: loadings, "objectives": [*state["objectives"], sums.objective]}

    power_steps = [power_step] * (POWER_STEPS - 1)  # `start` takes the last one
    iterations = [iteration] * settings.iterations
    updates = [*power_steps, start, *iterations]
    return context.iterate(updates) | {"ubm": ubm.tree()}


def _summed(terms_of: Callable[[Stats], Terms], blocks: Sequence[Block], workers: Workers | None = None) -> Sums:
    sums = Sums()
    workers = workers or Workers()
    for terms in workers.map(lambda block: terms_of(block.read()), blocks, ahead=0):
        sums.add(terms, workers.map)
        del terms  # the next are being made
    return sums

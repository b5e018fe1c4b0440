"""EM for eigenvoices and total variability alike, from a PCA start."""

from collections.abc import Callable, Sequence
from functools import partial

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

Block = tuple[int, Callable[[], Stats]]  # how many rows it has, and how to read them
MAX_TASKS = 64
POWER_STEPS, OVERSAMPLING = 2, 10
START_ROWS_PER_RANK = 8  # the start needs no more of the data than this
SHARED_SUM_BYTES = 1 << 27  # a larger sum is held once, and the threads add to it


def train(
    context: Context, name: str, ubm: Gmm, blocks: Sequence[Block], settings: SubspaceSettings, seed: int
) -> Tree:
    weights, size, workers = ubm.weights, ubm.means.size, context.workers
    rank = min(settings.rank, size)
    sum_bytes = 4 * rank * (size + len(weights) * rank // 2)
    sample = blocks[:: max(1, sum(rows for rows, _ in blocks) // (START_ROWS_PER_RANK * rank))]

    def total(terms_of: Callable[[Stats], Terms], over: Sequence[Block]) -> Sums:
        if sum_bytes > SHARED_SUM_BYTES and workers is workers.local:
            return _summed(terms_of, over, workers)
        return workers.sum(partial(_summed, terms_of), in_parts(over, MAX_TASKS), sum_bytes)

    def power_step(state: Tree) -> Tree:
        shape = size, rank + OVERSAMPLING
        axes = state["axes"] if state else np.random.default_rng(seed).standard_normal(shape, np.float32)
        (product,) = total(partial(subspace.covariance_times, basis=axes, weights=weights), sample)
        return dict(zip(("axes", "scatter"), subspace.principal_axes(product, workers.local.map), strict=True))

    def start(state: Tree) -> Tree:
        state, count = power_step(state), sum(rows for rows, _ in sample)
        loadings = subspace.pca_start(state["axes"][:, :rank], state["scatter"][:rank], count, weights)
        return {name: loadings, "objectives": []}

    def iteration(state: Tree) -> Tree:
        sums = Expectations(*total(Subspace(state[name]).e_step, blocks))
        loadings, parts = np.empty_like(state[name]), subspace.slices(len(weights), rank)
        for part, solved in zip(parts, workers.local.map(partial(subspace.m_step, sums), parts), strict=True):
            loadings[part] = solved
        return {name: loadings, "objectives": [*state["objectives"], sums.objective]}

    updates = [*[power_step] * (POWER_STEPS - 1), start, *[iteration] * settings.iterations]
    return context.iterate(updates) | {"ubm": ubm.tree()}


def _summed(terms_of: Callable[[Stats], Terms], blocks: Sequence[Block], workers: Workers | None = None) -> Sums:
    sums, workers = Sums(), workers or Workers()
    for terms in workers.map(lambda block: terms_of(block[1]()), blocks, ahead=0):
        sums.add(terms, workers.map)
        del terms  # the next are being made
    return sums

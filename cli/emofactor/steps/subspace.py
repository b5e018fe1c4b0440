"""Stage 4: eigenvoices and total variability, from a PCA start by full EM."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.models import subspace
from emofactor.models.speaker_norm import rows_by
from emofactor.models.stats import Stats
from emofactor.models.subspace import Subspace
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.pipeline.workers import Workers, in_parts
from emofactor.steps.context import Context
from emofactor.steps.reading import read_stats, read_tree
from emofactor.steps.stats import pooled

Block = Callable[[], Stats]
BLOCK_SPEAKERS = 64
MAX_TASKS = 64
POWER_STEPS, OVERSAMPLING = 2, 10


def train_total_variability(context: Context, ubm: Stored, stats: Rows, settings: Settings, seed: int) -> Tree:
    blocks = [partial(read_stats, batch) for batch in stats.batches()]
    return _train(context, "total_variability", read_tree(ubm)["ubm"], blocks, len(stats), settings, seed)


def train_eigenvoices(
    context: Context,
    ubm: Stored,
    stats: Rows,
    speakers: list[int],
    settings: Settings,
    feature_settings: Settings,
    seed: int,
) -> Tree:
    """A speaker's recordings count as one. With its UBM and feature settings, the archive is a whole background."""
    voices, blocks = rows_by(speakers), []
    for part in in_parts(voices, -(-len(voices) // BLOCK_SPEAKERS)):
        owners = [owner for owner, rows in enumerate(part) for _ in rows]
        blocks.append(
            partial(pooled, read_stats, stats.take([row for rows in part for row in rows]), owners, len(part))
        )
    return _train(context, "eigenvoices", read_tree(ubm)["ubm"], blocks, len(voices), settings, seed)


def _train(
    context: Context, name: str, ubm: Tree, blocks: Sequence[Block], count: int, settings: Settings, seed: int
) -> Tree:
    tasks, weights, size = in_parts(blocks, MAX_TASKS), ubm["weights"], ubm["means"].size
    rank = min(settings["rank"], size)
    sum_bytes = 8 * rank * (size + len(weights) * rank // 2)

    def total(function: Callable[[Stats], Any]) -> Any:
        return context.workers.sum(partial(_sum_over, function), tasks, sum_bytes)

    def power_step(state: Tree) -> Tree:
        axes = (
            state["axes"]
            if state
            else np.random.default_rng(seed).standard_normal((size, rank + OVERSAMPLING), np.float32)
        )
        axes, scatter = subspace.principal_axes(total(partial(subspace.covariance_times, basis=axes, weights=weights)))
        return {"axes": axes, "scatter": scatter}

    def start(state: Tree) -> Tree:
        state = power_step(state)
        return {
            name: subspace.pca_start(state["axes"][:, :rank], state["scatter"][:rank], count, weights),
            "objectives": [],
        }

    def iteration(state: Tree) -> Tree:
        sums = total(Subspace(state[name]).e_step)
        parts: list[Array] = list(
            context.workers.local.map(partial(subspace.m_step, sums), subspace.slices(len(weights), rank))
        )
        return {name: np.concatenate(parts), "objectives": [*state["objectives"], sums.objective / count]}

    return context.iterate([*[power_step] * (POWER_STEPS - 1), start, *[iteration] * settings["iterations"]]) | {
        "ubm": ubm
    }


def _sum_over(function: Callable[[Stats], Any], blocks: Sequence[Block]) -> Any:
    return Workers().sum(lambda block: function(block()), blocks)

"""Stage 3: the Baum-Welch statistics of one shard."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from emofactor.arrays import Tree
from emofactor.models.gmm import Gmm
from emofactor.models.speaker_norm import rows_by
from emofactor.models.stats import Stats
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.steps.context import Context
from emofactor.steps.reading import read_frames, read_tree


def accumulate(context: Context, ubm: Stored, frames: Rows, ids: list[str]) -> Tree:
    stats = Stats.of(_read_ubm(ubm), read_frames(frames))
    return {"utterances": ids, "zero": stats.zero, "first": stats.first}


@lru_cache(maxsize=4)  # shard after shard asks for the same one
def _read_ubm(ubm: Stored) -> Gmm:
    return Gmm(**read_tree(ubm)["ubm"])


def aligned(ubm: Gmm, frames: Rows) -> Stats:
    return Stats.joined([Stats.of(ubm, read_frames(frames.take(block))) for block in frames.blocks()])


def pooled(stats_of: Callable[[Rows], Stats], rows: Rows, groups: Sequence[int], count: int) -> Stats:
    """The statistics of `count` groups, read a block at a time."""
    total = None
    for block in rows.blocks():
        members = rows_by(groups[row] for row in block)
        part, targets = stats_of(rows.take(block)).pool(members), [groups[block[rows_of[0]]] for rows_of in members]
        if total is None:
            total = Stats(np.zeros((count, *part.zero.shape[1:])), np.zeros((count, *part.first.shape[1:])))
        total.zero[targets] += part.zero
        total.first[targets] += part.first
    assert total is not None
    return total

"""Stage 5: emotion factors, i-vectors and supervectors."""

from functools import partial

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.models.representations import REPRESENTATIONS, EmotionFactors, IVectors, Supervectors
from emofactor.models.speaker_norm import references, rows_by
from emofactor.pipeline.jobs import Rows, Stored
from emofactor.steps.context import Context
from emofactor.steps.reading import read_stats, read_tree
from emofactor.steps.stats import aligned


def from_stats(context: Context, fitted: list[Stored], stats: Rows, ids: list[str], settings: Settings) -> Tree:
    representation = REPRESENTATIONS[settings["type"]](read_tree(*fitted), settings)
    parts = context.workers.map(partial(_of_block, representation), stats.batches())
    return {"utterances": ids, "vectors": np.concatenate(list(parts))}


def _of_block(representation: IVectors | Supervectors, block: Rows) -> Array:
    return representation.vectors(read_stats(block))


def emotion_factors(
    context: Context,
    fitted: list[Stored],
    frames: Rows,
    ids: list[str],
    speakers: list[int] | None,
    neutral: list[bool] | None,
    units: list[list[int]] | None,
) -> Tree:
    """Without `speakers` each recording stands alone; with `neutral` too, the speaker is enrolled, else pooled."""
    model = EmotionFactors(read_tree(*fitted), {})
    groups = [list(block) for block in frames.blocks()] if speakers is None else rows_by(speakers)
    tasks = []
    for rows in groups:
        place = {row: index for index, row in enumerate(rows)}
        own_units = units and [[place[member] for member in units[row]] for row in rows]
        tasks.append((frames.take(rows), neutral and [neutral[row] for row in rows], own_units))
    vectors = np.empty((len(frames), model.emotions.rank), np.float32)
    for rows, part in zip(groups, context.workers.map(partial(_of_group, model, speakers is None), tasks), strict=True):
        vectors[rows] = part
    return {"utterances": ids, "vectors": vectors}


def _of_group(
    model: EmotionFactors, alone: bool, task: tuple[Rows, list[bool] | None, list[list[int]] | None]
) -> Array:
    frames, neutral, units = task
    stats = aligned(model.ubm, frames)
    if alone:
        return model.vectors(stats, stats)
    if neutral is None:
        return model.vectors(stats, stats.pool([range(len(stats))]), units)
    enrolments = references([0] * len(stats), neutral)
    turn = np.empty(len(stats), int)
    for index, reference in enumerate(enrolments):
        turn[reference.members] = index
    return model.vectors(stats, stats.pool([reference.known for reference in enrolments])[turn] + stats)

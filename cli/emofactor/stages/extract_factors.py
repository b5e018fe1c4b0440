"""i-vectors, emotion factors or supervectors, from statistics or from frames."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from emofactor.models.gmm import Gmm
from emofactor.models.speaker_norm import NOBODY, Speakers, references, rows_by
from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation, Units
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, aligned, read_stats
from emofactor.stages.job import Job
from emofactor.stages.units import units_of
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array, Settings
from emofactor.util.errors import UserError
from emofactor.util.memo import remembered

Group = tuple[Rows, Speakers, Units | None]


def facts(job: Job) -> Settings:
    learning = {name: entry for name, entry in job.config.representations.items() if entry.learns}
    usual = ""
    if "representation" not in job.options:  # the first that learns this kind of model, or else only a UBM
        kinds = archive.read_header(job.inputs[0]).kind, "ubm"
        usual = next(name for kind in kinds for name, entry in learning.items() if entry.learns == kind)
    representation = job.named("representation", learning, usual)
    norm, unit = job.options.get("speaker_norm", "none"), job.options.get("unit")
    if not representation.by_speaker or norm == "none":
        return {"representation": representation, "keys": job.keys(), "norm": "none"}
    if "data" not in job.options:
        raise UserError(f"--speaker-norm {norm} needs --data, which says who speaks")
    chosen = job.selection(labelled=norm == "enrolled" or bool(unit))
    known = {"speakers": job.speakers(chosen, norm), "units": units_of(chosen, unit) if unit else None}
    return {"representation": representation, "keys": chosen.keys, "norm": norm} | known


def run(
    context: Context,
    model_path: Path,
    source: Path,
    representation: Representation,
    keys: list[str] | None,
    norm: str,
    speakers: Speakers = NOBODY,
    units: Units | None = None,
) -> Product:
    model = Trained.read(model_path, representation.subspaces)
    framed = "frames" in Rows.of(source, keys, "stats", "features").shapes
    rows = model.frames(source, keys) if framed else model.stats(source, keys)
    stats_of = partial(_aligned, model.fitted.ubm) if framed else read_stats
    of_group = partial(_of_group, representation, model.fitted, stats_of)
    if speakers.voices:
        members = rows_by(speakers.voices)
        parts = context.map(of_group, [_group(rows, own, speakers, units) for own in members])
        blocks = iter([{"vectors": np.concatenate(list(parts))[np.argsort(np.concatenate(members))]}])
    else:
        groups = [(group, NOBODY, None) for group in rows.batches()]
        blocks = ({"vectors": vectors} for vectors in context.map(of_group, groups))
    made_with = {"representation": representation.model_dump(), "model": archive.tree_digest(model.fitted.tree())}
    return Product(
        f"{representation.type} of {len(rows)} recordings",
        model.features_of(rows) | made_with | {"speaker_norm": norm},
        rows.index() | {"trained_on": model.trained_on},
        blocks,
    )


def _aligned(ubm: Gmm, frames: Rows) -> Stats:
    """The jobs of a batch have one model and one list, and differ in their speaker normalisation."""
    known: dict[str, Stats] = remembered("statistics", dict)
    if not all(key in known for key in frames.keys):
        stats = aligned(ubm, frames)
        known |= {key: stats[row : row + 1] for row, key in enumerate(frames.keys)}
        return stats
    return Stats.joined([known[key] for key in frames.keys])


def _group(rows: Rows, own: list[int], speakers: Speakers, units: Units | None) -> Group:
    """One speaker's rows, numbered from 0."""
    place = {row: index for index, row in enumerate(own)}
    neutral = None if speakers.neutral is None else [speakers.neutral[row] for row in own]
    return rows.take(own), Speakers([0] * len(own), neutral), units and [[place[m] for m in units[row]] for row in own]


def _of_group(representation: Representation, fitted: Fitted, stats_of: Callable[[Rows], Stats], group: Group) -> Array:
    rows, speakers, units = group
    stats = stats_of(rows)
    if speakers.neutral is not None:
        enrolments, turn = references(speakers.voices, speakers.neutral), np.empty(len(stats), int)
        for index, reference in enumerate(enrolments):
            turn[reference.members] = index
        known = stats.pool([reference.known for reference in enrolments])[turn] + stats
        vectors = representation.enrolled(fitted, stats, known)
    elif speakers.voices:
        vectors = representation.vectors(fitted, stats, stats.pool([range(len(stats))]), units)
    else:
        vectors = representation.alone(fitted, stats)
    return vectors.astype(np.float32, copy=False)

"""i-vectors, emotion factors or supervectors, from statistics or from frames."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emofactor.models.gmm import Gmm
from emofactor.models.speaker_norm import NOBODY, Speakers, references, rows_by
from emofactor.models.stats import Stats
from emofactor.representations import Fitted, Representation, Units
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, aligned, cache_key, digest_of, read_stats
from emofactor.stages.job import Job
from emofactor.stages.units import units_of
from emofactor.store import archive
from emofactor.store.rows import Rows
from emofactor.util.arrays import Array, Settings, Tree
from emofactor.util.cache import Cache
from emofactor.util.errors import UserError

CACHED_SECONDS = 2 * 3600  # the statistics of more audio are not kept for other jobs


class Group(NamedTuple):
    """Rows whose factors are estimated together: one speaker's, or any batch if no speaker is known."""

    rows: Rows
    speakers: Speakers = NOBODY
    units: Units | None = None


def facts(job: Job) -> Settings:
    learning = {name: entry for name, entry in job.config.representations.items() if entry.learns}
    default = ""
    if "representation" not in job.options:  # the first that learns this kind of model, or else only a UBM
        kinds = archive.read_header(job.inputs[0]).kind, "ubm"
        default = next(name for kind in kinds for name, entry in learning.items() if entry.learns == kind)
    representation = job.named("representation", learning, default)
    norm = job.options.get("speaker_norm", "none")
    if not representation.by_speaker or norm == "none":
        return {"representation": representation, "keys": job.keys(), "norm": "none"}
    if "data" not in job.options:
        raise UserError(f"--speaker-norm {norm} needs --data, which says who speaks")
    unit = job.options.get("unit")
    chosen = job.selection(labelled=norm == "enrolled" or bool(unit))
    return {
        "representation": representation,
        "keys": chosen.keys,
        "norm": norm,
        "speakers": job.speakers(chosen, norm),
        "units": units_of(chosen, unit) if unit else None,
    }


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
    stats_of: Callable[[Rows], Stats]
    if "frames" not in Rows.of(source, keys, "stats", "features").shapes:
        rows = model.stats(source, keys)
        stats_of = read_stats
    else:
        rows = model.frames(source, keys)
        stats_of = partial(aligned, model.fitted.ubm)
        if representation.by_speaker and sum(place.seconds for place in rows.places) < CACHED_SECONDS:
            key = "statistics", digest_of(model.fitted.ubm), cache_key(rows)
            stats_of = partial(_aligned_once, model.fitted.ubm, context.cache, key)
    vectors_of = partial(_vectors_of, representation, model.fitted, stats_of)
    if speakers.numbers:
        members = rows_by(speakers.numbers)
        groups = [_speakers_group(rows, own, speakers, units) for own in members]
        by_speaker = np.concatenate(list(context.map(vectors_of, groups)))
        blocks = iter([{"vectors": by_speaker[np.argsort(np.concatenate(members))]}])
    else:
        groups = [Group(batch) for batch in rows.batches()]
        blocks = ({"vectors": vectors} for vectors in context.map(vectors_of, groups))
    made_with = {
        "representation": representation.model_dump(),
        "model": archive.tree_digest(model.fitted.tree()),
        "speaker_norm": norm,
    }
    return Product(
        f"{representation.type} of {len(rows)} recordings",
        model.features_of(rows) | made_with,
        rows.index() | {"trained_on": model.trained_on} | _axes(model_path, representation),
        blocks,
    )


def _axes(model_path: Path, representation: Representation) -> Tree:
    """The emotion of each factor, for `export`."""
    space = archive.read(model_path)[1] if representation.by_speaker else {}
    return {"axes": space["axes"]} if "axes" in space else {}


def _aligned_once(ubm: Gmm, cache: Cache, key: Hashable, frames: Rows) -> Stats:
    """Jobs that differ only in their speaker normalisation need the same statistics, in other groups."""
    by_utterance: dict[str, Stats] = cache.get(key, dict)
    if all(name in by_utterance for name in frames.keys):
        return Stats.joined([by_utterance[name] for name in frames.keys])
    stats = aligned(ubm, frames)
    by_utterance |= {name: stats[row : row + 1] for row, name in enumerate(frames.keys)}
    return stats


def _speakers_group(rows: Rows, own: list[int], speakers: Speakers, units: Units | None) -> Group:
    """One speaker's rows, numbered from 0."""
    place = {row: index for index, row in enumerate(own)}
    own_units = [[place[member] for member in units[row]] for row in own] if units else None
    return Group(rows.take(own), speakers.take(np.array(own)), own_units)


def _vectors_of(
    representation: Representation, fitted: Fitted, stats_of: Callable[[Rows], Stats], group: Group
) -> Array:
    stats = stats_of(group.rows)
    if group.speakers.neutral is not None:
        enrolments = references(group.speakers.numbers, group.speakers.neutral)
        enrolment_of = np.empty(len(stats), int)
        for index, reference in enumerate(enrolments):
            enrolment_of[reference.members] = index
        enrolled = stats.pool([reference.known for reference in enrolments])[enrolment_of]
        vectors = representation.enrolled(fitted, stats, enrolled + stats)
    elif group.speakers.pooled:
        vectors = representation.vectors(fitted, stats, stats.pool([range(len(stats))]), group.units)
    else:
        vectors = representation.alone(fitted, stats)
    return vectors.astype(np.float32, copy=False)

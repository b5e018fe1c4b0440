"""Eigenvoices: a speaker's recordings count as one. With its UBM, the archive is a whole background model."""

import math
from functools import partial
from pathlib import Path

from emofactor.corpora.credits import credit_lines, speech_corpora_of
from emofactor.models.speaker_norm import rows_by
from emofactor.representations import SubspaceSettings
from emofactor.stages import subspace_em
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, audio_of, pooled, read_stats
from emofactor.stages.job import Job
from emofactor.util.arrays import Settings
from emofactor.util.workers import in_parts

BLOCK_SPEAKERS = 64


def facts(job: Job) -> Settings:
    speech = job.selection(labelled=False)
    settings = job.over(job.config.background.eigenvoices)
    return {
        "keys": speech.keys,
        "speakers": speech.speaker_numbers,
        "settings": settings,
        "seed": job.seed,
        "credits": credit_lines(speech_corpora_of(speech.column("path"), job.config)),
    }


def run(
    context: Context,
    ubm: Path,
    source: Path,
    keys: list[str],
    speakers: list[int],
    settings: SubspaceSettings,
    seed: int,
    credits: list[str],
) -> Product:
    model = Trained.read(ubm)
    stats = model.stats(source, keys)
    by_speaker = rows_by(speakers)
    blocks = []
    for part in in_parts(by_speaker, math.ceil(len(by_speaker) / BLOCK_SPEAKERS)):
        owners = [owner for owner, rows in enumerate(part) for _ in rows]
        members = stats.take(row for rows in part for row in rows)
        read = partial(pooled, read_stats, members, owners, len(part))
        blocks.append(subspace_em.Block(len(part), read))
    tree = subspace_em.train(context, "eigenvoices", model.fitted.ubm, blocks, settings, seed)
    return Product(
        f"eigenvoices of {len(by_speaker)} speakers",
        model.features_of(stats) | {"settings": settings.model_dump(), "seed": seed, "credits": credits},
        tree | {"trained_on": audio_of(stats, model.trained_on)},
    )

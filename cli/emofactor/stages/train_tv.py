"""The total variability matrix of i-vectors."""

from functools import partial
from pathlib import Path

from emofactor.representations import SubspaceSettings
from emofactor.stages import subspace_em
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, audio_of, read_stats
from emofactor.stages.job import Job
from emofactor.util.arrays import Settings


def facts(job: Job) -> Settings:
    defaults = job.named("representation", job.config.representations, "ivector").total_variability
    return {"keys": job.keys(), "settings": job.over(defaults), "seed": job.seed}


def run(
    context: Context, ubm: Path, source: Path, keys: list[str] | None, settings: SubspaceSettings, seed: int
) -> Product:
    model = Trained.read(ubm)
    stats = model.stats(source, keys)
    blocks = [subspace_em.Block(len(batch), partial(read_stats, batch)) for batch in stats.batches()]
    tree = subspace_em.train(context, "total_variability", model.fitted.ubm, blocks, settings, seed)
    about = {"settings": settings.model_dump(), "ubm_settings": model.ubm_settings, "seed": seed}
    return Product(
        f"total variability of {len(stats)} recordings",
        model.features_of(stats) | about,
        tree | {"trained_on": audio_of(stats, model.trained_on)},
    )

"""The Baum-Welch statistics of each recording."""

from functools import partial
from pathlib import Path

from emofactor.models.gmm import Gmm
from emofactor.models.stats import Stats
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import Trained, digest_of
from emofactor.stages.job import Job
from emofactor.store.checked_tables import SUFFIX, checksums_of
from emofactor.store.rows import Rows
from emofactor.util.arrays import Settings, Tree


def facts(job: Job) -> Settings:
    return {"keys": job.keys()}


def run(context: Context, ubm_path: Path, features: Path, keys: list[str] | None) -> Product:
    model = Trained.read(ubm_path)
    frames = model.frames(features, keys)
    ubm = model.fitted.ubm
    settings = model.features_of(frames) | {"ubm": digest_of(ubm)}
    blocks = context.map(partial(_of_block, ubm), frames.long_blocks(ubm.means.size))
    return Product(f"statistics of {len(frames)} recordings", settings, frames.index(), blocks)


def _of_block(ubm: Gmm, block: Rows) -> Tree:
    tables = vars(Stats.of(ubm, block.frames()))
    return tables | {name + SUFFIX: checksums_of(table, counts=[1] * len(block)) for name, table in tables.items()}

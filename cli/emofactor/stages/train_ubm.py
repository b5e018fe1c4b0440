"""A UBM grown by splitting on a sample of frames, then refined on many more."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from emofactor.models import gmm
from emofactor.models.gmm import Gmm, Moments
from emofactor.models.posteriors import Aligner
from emofactor.representations import UbmSettings
from emofactor.stages.context import Context, Product
from emofactor.stages.inputs import FEATURES, audio_of
from emofactor.stages.job import Job
from emofactor.store.rows import FRAMES_PER_SECOND, Rows
from emofactor.util.arrays import Array, Settings, Tree
from emofactor.util.errors import UserError
from emofactor.util.workers import Workers, in_parts

MIN_SAMPLE = 5_000
SAMPLE_BLOCK = 3_200
MAX_TASKS = 512


def facts(job: Job) -> Settings:
    defaults = job.named("representation", job.config.representations, "ivector").ubm
    return {"keys": job.keys(), "settings": job.over(defaults), "seed": job.seed}


def run(context: Context, features: Path, keys: list[str] | None, settings: UbmSettings, seed: int) -> Product:
    frames = Rows.of(features, keys, "features")
    count = sum(place.end - place.start for place in frames.places)
    enough = settings.most_frames_per_gaussian
    stride = max(1, count // (enough * settings.mixtures)) if enough else 1
    used = frames.take(range(0, len(frames), stride))
    tasks = in_parts(used.blocks(), MAX_TASKS)
    order = 1 if settings.variance_floor > 1 else 2  # shared variances need no squares

    def sample_size(mixtures: int) -> int:
        return max(MIN_SAMPLE, settings.frames_per_gaussian * mixtures)

    @cache
    def sample() -> Array:
        share = sample_size(settings.mixtures) / (FRAMES_PER_SECOND * sum(place.seconds for place in used.places))
        drawn = np.concatenate(list(context.workers.map(partial(_draw, share, seed), enumerate(tasks))))
        if len(drawn) < settings.mixtures:
            raise UserError(f"{features}: {len(drawn)} frames are too few for {settings.mixtures} Gaussians")
        return drawn[np.random.default_rng(seed).permutation(len(drawn))]

    def start(_: Tree) -> Tree:
        model = gmm.single_gaussian(sample(), settings.prune)
        return {
            "ubm": model.tree() | {"variances": max(1, settings.variance_floor) * model.variances},
            "variance_floor": settings.variance_floor * model.variances[0],
            "objectives": [],
        }

    def grow(mixtures: int, state: Tree) -> Tree:
        model = gmm.grow(Gmm(**state["ubm"]), mixtures, np.random.default_rng([seed, mixtures]))
        part = sample()[: sample_size(mixtures)]
        blocks = np.array_split(part, -(-len(part) // SAMPLE_BLOCK))
        for _ in range(settings.growth_iterations):
            moments = context.workers.local.sum(partial(_moments, Aligner(model), order), blocks)
            model = gmm.m_step(model, moments, state["variance_floor"])
        return state | {"ubm": model.tree()}

    def refine(state: Tree) -> Tree:
        model = Gmm(**state["ubm"])
        moments = context.workers.sum(partial(_task_moments, Aligner(model), order), tasks)
        model = gmm.m_step(model, moments, state["variance_floor"])
        return state | {"ubm": model.tree(), "objectives": [*state["objectives"], moments.per_frame]}

    growth = [partial(grow, mixtures) for mixtures in gmm.growth_sizes(settings.mixtures)]
    refinements = [refine] * settings.iterations
    tree = context.iterate([start, *growth, *refinements]) | {"trained_on": audio_of(frames)}
    about = {FEATURES: frames.settings.get(FEATURES), "settings": settings.model_dump(), "seed": seed}
    return Product(f"UBM of {len(frames)} recordings", about, tree)


def _draw(share: float, seed: int, task: tuple[int, Sequence[Rows]]) -> Array:
    """A random share of the frames of one numbered task."""
    number, blocks = task
    rng = np.random.default_rng([seed, number])
    return np.concatenate([frames[rng.random(len(frames)) < share] for block in blocks for frames in block.frames()])


def _moments(aligner: Aligner, order: int, frames: Array) -> Moments:
    return Moments(*aligner.moments(frames, order), aligner.origin)


def _task_moments(aligner: Aligner, order: int, blocks: Sequence[Rows]) -> Moments:
    return Workers().sum(lambda block: _moments(aligner, order, block.table("frames")), blocks)

"""Stage 2: a UBM grown by splitting on a sample of frames, then refined on all of them."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from emofactor.arrays import Array, Settings, Tree
from emofactor.errors import UserError
from emofactor.models import gmm
from emofactor.models.gmm import Gmm, Moments
from emofactor.models.posteriors import Aligner
from emofactor.pipeline.jobs import Rows
from emofactor.pipeline.workers import Workers, in_parts
from emofactor.steps.context import Context
from emofactor.steps.reading import read_frames, read_joined_frames

FRAMES_PER_SECOND = 100
MIN_SAMPLE, SAMPLE_BLOCK = 5_000, 3_200
MAX_TASKS = 512


def train(context: Context, frames: Rows, settings: Settings, seed: int) -> Tree:
    tasks = in_parts([frames.take(block) for block in frames.blocks()], MAX_TASKS)

    def sample_size(mixtures: int) -> int:
        return max(MIN_SAMPLE, settings["frames_per_gaussian"] * mixtures)

    @cache
    def sample() -> Array:
        share = sample_size(settings["mixtures"]) / (FRAMES_PER_SECOND * sum(frames.seconds))
        drawn = np.concatenate(list(context.workers.map(partial(_draw, share, seed), enumerate(tasks))))
        if len(drawn) < settings["mixtures"]:
            raise UserError(
                f"{context.description}: {len(drawn)} frames are too few for {settings['mixtures']} Gaussians"
            )
        return drawn[np.random.default_rng(seed).permutation(len(drawn))]

    def start(_: Tree) -> Tree:
        model = gmm.single_gaussian(sample(), settings["prune"])
        return {
            "ubm": model.tree(),
            "variance_floor": settings["variance_floor"] * model.variances[0],
            "objectives": [],
        }

    def grow(mixtures: int, state: Tree) -> Tree:
        model = gmm.grow(Gmm(**state["ubm"]), mixtures, np.random.default_rng([seed, mixtures]))
        part = sample()[: sample_size(mixtures)]
        blocks = np.array_split(part, -(-len(part) // SAMPLE_BLOCK))
        for _ in range(settings["growth_iterations"]):
            moments = context.workers.local.sum(partial(_moments, Aligner(model)), blocks)
            model = gmm.m_step(model, moments, state["variance_floor"])
        return state | {"ubm": model.tree()}

    def refine(state: Tree) -> Tree:
        model = Gmm(**state["ubm"])
        moments = context.workers.sum(partial(_task_moments, Aligner(model)), tasks)
        model = gmm.m_step(model, moments, state["variance_floor"])
        return state | {"ubm": model.tree(), "objectives": [*state["objectives"], moments.per_frame]}

    growth = [partial(grow, mixtures) for mixtures in gmm.growth_sizes(settings["mixtures"])]
    return context.iterate([start, *growth, *[refine] * settings["iterations"]])


def _draw(share: float, seed: int, task: tuple[int, Sequence[Rows]]) -> Array:
    rng = np.random.default_rng([seed, task[0]])
    return np.concatenate(
        [frames[rng.random(len(frames)) < share] for block in task[1] for frames in read_frames(block)]
    )


def _moments(aligner: Aligner, frames: Array) -> Moments:
    return Moments(*aligner.moments(frames, order=2), aligner.origin)


def _task_moments(aligner: Aligner, blocks: Sequence[Rows]) -> Moments:
    return Workers().sum(lambda block: _moments(aligner, read_joined_frames(block)), blocks)

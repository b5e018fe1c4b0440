"""Whether recordings without names hold many voices: their spread in the directions that tell speakers apart."""

from collections.abc import Sequence

import numpy as np

from emofactor.util.arrays import Array, Tree
from emofactor.util.errors import UserError

DIRECTIONS = 4
SHRINKAGE = 0.03
CLIP_DEVIATIONS = 5.0
NOISE_POWER = 0.75  # short or noisy recordings vary more in every direction, which is no sign of more voices
MIN_VARIETY = 3.5  # for the `functionals` front end
ONE_VOICE = (
    "these recordings seem to hold one voice, whose mood adapting would subtract;"
    " add other people's recordings, or label some, or make a profile with 'emofactor enroll'."
    " If they are of several people, list them in a table with a speaker column"
)


def fit(vectors: Array, speakers: Sequence[str]) -> Tree:
    """Linear discriminants of speakers, each with unit variance within a speaker."""
    from scipy.linalg import eigh

    deviation = vectors.std(axis=0)
    tree = {"mean": vectors.mean(axis=0), "scale": 1 / (deviation + 1e-6)}
    inputs, (names, numbers) = _scaled(tree, vectors), np.unique(speakers, return_inverse=True)
    means = np.array([inputs[numbers == number].mean(axis=0) for number in range(len(names))])
    within, width = inputs - means[numbers], inputs.shape[1]
    covariance = within.T @ within / len(within) + SHRINKAGE * np.eye(width)
    directions = eigh(np.cov(means.T), covariance, subset_by_index=(width - DIRECTIONS, width - 1))[1]
    return tree | {"directions": (directions / (within @ directions).std(axis=0)).astype(np.float32)}


def variety(tree: Tree, vectors: Array) -> float:
    """About 1 for one voice of the training corpora. Medians, so that a few stray recordings change nothing."""
    inputs = _scaled(tree, vectors)
    inputs -= inputs.mean(axis=0)
    voices, overall = (np.median(np.square(part).mean(axis=1)) for part in (inputs @ tree["directions"], inputs))
    return float(voices / (overall + 1e-6) ** NOISE_POWER)


def check(tree: Tree, vectors: Array) -> None:
    if variety(tree, vectors) < MIN_VARIETY:
        raise UserError(ONE_VOICE)


def _scaled(tree: Tree, vectors: Array) -> Array:
    return np.clip((vectors - tree["mean"]) * tree["scale"], -CLIP_DEVIATIONS, CLIP_DEVIATIONS)

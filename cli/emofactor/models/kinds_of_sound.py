"""What a general model hears besides the emotion: whether a sound is natural speech, and whether it is conversation.

Each is a linear contrast on the encoder's vector, with the mean 0 on one kind of sound and 1 on the other.
"""

from collections.abc import Sequence

import numpy as np

from emofactor.models.familiarity import LEAST_WEIGHT
from emofactor.models.linear import Linear
from emofactor.models.nuisance import Nuisance, solve_despite
from emofactor.util.arrays import Array

MOST_ROWS = 2_500  # of each group

# Speechness. It is a second opinion where the speech detector finds nothing, and it bounds the familiarity.
SPEECH_PENALTY = 5e-4
SPEECH = 0.45  # above this, a sound is taken for speech
FAMILIAR = (0.4, 0.8)  # familiarity is least below the first, and is left alone above the second

# Style. Training has conversation in one language only, so the contrast is kept simple.
STYLE_PENALTY = 1.5e-2
STYLE_PHONE_WEIGHT = 5.0  # of the nuisance covariance: a telephone line alone does not make conversation
STYLE_MIDDLE = 0.6
STYLE_SLOPE = 12.0
CONVERSATION_PRIORS = (0.02, 0.9)
# The scores of unscripted speech have twice the variance of acted speech or more, so they count for less.
UNSCRIPTED = (0.08, 0.34)  # that of other languages reaches only so far along the contrast
UNSCRIPTED_FAMILIARITY = 0.4


def fit_contrast(
    inputs: Array, ones: list[Array], zeros: list[Array], penalty: float, nuisances: Sequence[Nuisance] = ()
) -> Linear:
    """Ridge regression between two kinds of sound.

    Each is a list of groups, which weigh the same; a group flags its rows.
    """
    rng = np.random.default_rng(0)
    rows = []
    weights = []
    targets = []
    for target, groups in enumerate([zeros, ones]):
        sampled = [rng.permutation(np.flatnonzero(group))[:MOST_ROWS] for group in groups if group.any()]
        for group in sampled:
            rows.append(group)
            weights.append(np.full(len(group), 1 / (len(sampled) * len(group))))
            targets.append(np.full(len(group), target))
    design = inputs[np.concatenate(rows)]
    weight = np.concatenate(weights)
    is_one = np.concatenate(targets) == 1
    fitted = solve_despite(design, is_one[:, None].astype(float), weight / weight.sum(), nuisances, penalty)

    # The penalty has shrunk the contrast.
    values = fitted.score(design)[:, 0]
    low, high = (float(weight[kind] @ values[kind]) for kind in (~is_one, is_one))
    return Linear(fitted.weights / (high - low), (fitted.bias - low) / (high - low))


def familiarity_by_speechness(speechness: Array) -> Array:
    return np.interp(speechness, FAMILIAR, (LEAST_WEIGHT, 1))


def familiarity_by_style(style: Array) -> Array:
    return np.interp(style, UNSCRIPTED, (1, UNSCRIPTED_FAMILIARITY))


def conversation_prior(style: Array) -> Array:
    """The probability that a recording is conversation, before its scores are seen."""
    return (1 / (1 + np.exp(STYLE_SLOPE * (STYLE_MIDDLE - style).clip(-3, 3)))).clip(*CONVERSATION_PRIORS)

"""The factor model's prior on which emotions a batch of recordings holds.

A speaker has one of a few sets of shares of the emotions: all alike, mostly neutral, or nearly all of one. A mix says
how common each of these sets is among the speakers of a source. So nothing assumes that the emotions are balanced.
"""

from typing import NamedTuple

import numpy as np

from emofactor.util.arrays import Array

MOSTLY = 0.8  # the neutral share of everyday speech
NEARLY_ALL = 0.99  # the share of the emotion of a speaker who has only one
RARE = 0.005  # the weight of a set of shares that a mix does not name

# The prior weights of the mixes.
VARIED = 1.0
EVERYDAY = 0.3
CONVERSATION = 4.0  # times the probability that its recordings are conversation, by their sound
ONE_FOR_EACH_SPEAKER = 0.2
NEUTRAL_AND_ONE = 0.1  # for each emotion
ONE_FOR_ALL = 0.07  # for each emotion


class Mix(NamedTuple):
    name: str  # for messages; {} stands for the emotion
    prior: float
    weights: Array  # (set,): how common each set of shares is among the speakers
    emotion: int | None = None
    is_everyday: bool = False  # mostly neutral
    is_conversation: bool = False  # unscripted speech, whose source factor has a prior of its own


class Mixes(NamedTuple):
    shares: Array  # (set, emotion)
    mixes: list[Mix]


def with_share(emotion: int, share: float, count: int) -> Array:
    """The other emotions divide the rest."""
    return np.where(np.arange(count) == emotion, share, (1 - share) / (count - 1))


def usual_mixes(count: int, neutral: int | None, conversation: float) -> Mixes:
    """For so many emotions. `conversation` is the probability of that."""
    emotions = range(count)
    others = [emotion for emotion in emotions if neutral not in (None, emotion)]
    sets = {"all": np.full(count, 1 / count)}
    sets |= {f"only {emotion}": with_share(emotion, NEARLY_ALL, count) for emotion in emotions}
    if neutral is not None:
        sets["everyday"] = with_share(neutral, MOSTLY, count)
        sets |= {f"neutral and {other}": (sets[f"only {other}"] + sets[f"only {neutral}"]) / 2 for other in others}

    def weights(named: dict[str, float]) -> Array:
        common = np.array([named.get(name, RARE) for name in sets])
        return common / common.sum()

    one_each = {f"only {emotion}": 1 / count for emotion in emotions}
    varied = {"all": 3.0, "everyday": 0.2} | one_each
    mixes = [
        Mix("speech of all emotions", VARIED, weights(varied)),
        Mix("speech with one emotion for each speaker", ONE_FOR_EACH_SPEAKER, weights(one_each)),
        *(Mix("{} speech", ONE_FOR_ALL, weights({f"only {emotion}": 1}), emotion) for emotion in emotions),
    ]
    if neutral is not None:
        everyday = weights({"everyday": 0.6, f"only {neutral}": 0.3} | {f"only {other}": 0.02 for other in others})
        mixes.append(Mix("mostly neutral speech", EVERYDAY, everyday, is_everyday=True))
        mixes.append(
            Mix(
                "mostly neutral conversation",
                CONVERSATION * conversation,
                everyday,
                is_everyday=True,
                is_conversation=True,
            )
        )
    for other in others:
        both = weights({f"neutral and {other}": 1, f"only {other}": 0.1, f"only {neutral}": 0.1})
        mixes.append(Mix("neutral and {} speech", NEUTRAL_AND_ONE, both, other))
    return Mixes(np.array(list(sets.values())), mixes)

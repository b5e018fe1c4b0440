"""Distress along a call, against the service's usual sound; and its change against the client's own.

A margin is the log-odds of one distressed emotion against neutral. Its columns are those emotions.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

DISTRESSED = ("angry", "anger", "ang", "fearful", "fear", "fea", "sad", "sadness", "distressed", "distress")
NEIGHBOUR_WEIGHT, FADE_SECONDS = 0.5, 2.0
PRIOR_SECONDS = 0.5  # of the call's median, in each stretch
VOICE_SHARE, MOST_VOICE = 0.5, 0.75  # of a call's median margin is put down to the voice and the line; and its limit
THRESHOLD, ABOVE_USUAL_PEAK = 1.7, 0.3  # the margin at which distress is 0.5; its least distance from the usual call's
SLOPE, CHANGE_SCALE = 1.5, 3.0
BASELINE_CALLS, BASELINE_CLIENTS = 20, 5
EARLIER_CALLS = 20


class Emotions(NamedTuple):
    """Columns of a model's scores."""

    names: list[str]
    distressed: list[int]
    neutral: int

    @classmethod
    def of(cls, classes: list[str], neutral: str, model: str) -> "Emotions":
        names = [name for name in classes if name in DISTRESSED]
        if not names or neutral not in classes:
            raise UserError(
                f"{model} cannot measure distress: it needs the class '{neutral}' and one of angry, fearful, sad"
                f" or distressed, and has {', '.join(classes)}"
            )
        return cls(names, [classes.index(name) for name in names], classes.index(neutral))

    def margins(self, scores: Array) -> Array:
        return scores[..., self.distressed] - scores[..., [self.neutral]]


class Speech(NamedTuple):
    """A client's stretches in one call."""

    margins: Array  # (stretch, emotion), each averaged with the stretches on either side
    median: Array
    usual: Array  # the model's own baseline for such speech

    @classmethod
    def of(cls, spans: Array, familiarity: Array, both: Array) -> "Speech":
        """`both` is (stretch, 2, emotion): margins with the model's prior for conversation, and without."""
        margins, seconds = both[:, 1], familiarity * (spans[:, 1] - spans[:, 0])
        median, usual = np.median(margins, axis=0), np.median(margins - both[:, 0], axis=0)
        nearness = NEIGHBOUR_WEIGHT * np.exp(-np.maximum(spans[1:, 0] - spans[:-1, 1], 0) / FADE_SECONDS)[:, None]
        own = np.c_[seconds, seconds[:, None] * (margins - median)]
        sums = own.copy()
        sums[1:] += nearness * own[:-1]
        sums[:-1] += nearness * own[1:]
        return cls(median + sums[:, 1:] / (sums[:, :1] + PRIOR_SECONDS), median, usual)


class Baseline(NamedTuple):
    """How the service's calls usually sound. Without enough of them, the model's own baseline holds."""

    usual: Array | None = None
    threshold: float = THRESHOLD
    calls: int = 0

    @classmethod
    def of(cls, calls: Sequence[tuple[str, Speech]]) -> "Baseline":
        """From (client, speech) by date. It takes the first 20, 40, 80, ..., so old figures seldom move."""
        count = BASELINE_CALLS << max(0, (len(calls) // BASELINE_CALLS).bit_length() - 1)
        by_client = defaultdict(list)
        for client, speech in calls[:count]:
            by_client[client].append(speech)
        if len(calls) < count or len(by_client) < BASELINE_CLIENTS:
            return cls()
        # Each client has one vote, so that one who calls daily does not become the norm.
        usual = np.median([np.median([s.median for s in own], axis=0) for own in by_client.values()], axis=0)
        peak = np.median([np.median([cls(usual).excess(s).max() for s in own]) for own in by_client.values()])
        return cls(usual, THRESHOLD + max(0.0, float(peak) + ABOVE_USUAL_PEAK), count)

    def excess(self, speech: Speech) -> Array:
        usual = speech.usual if self.usual is None else self.usual
        voice = np.clip(VOICE_SHARE * (speech.median - usual), -MOST_VOICE, MOST_VOICE)
        return speech.margins - usual - voice - self.threshold

    def distress(self, speech: Speech) -> Array:
        """(stretch, emotion), from 0 to 1."""
        return expit(SLOPE * self.excess(speech))


def changes(calls: Sequence[tuple[str, Speech]]) -> list[float | None]:
    """From -1 to 1, for one client's (date, speech) by date.

    The speaker model is their median margins in calls of earlier dates. A call's peak above that model is compared with
    the peaks of those calls.
    """
    dates = [date for date, _ in calls]
    medians, peaks = np.array([[speech.median, speech.margins.max(axis=0)] for _, speech in calls]).swapaxes(0, 1)
    found: list[float | None] = []
    for peak, end in zip(peaks, np.searchsorted(dates, dates), strict=True):
        if not end:
            found.append(None)
            continue
        earlier = slice(max(0, end - EARLIER_CALLS), end)
        speaker = np.median(medians[earlier], axis=0)
        rise = (peak - speaker).max() - np.median((peaks[earlier] - speaker).max(axis=1))
        found.append(float(np.tanh(rise / CHANGE_SCALE)))
    return found

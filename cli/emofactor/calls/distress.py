"""Distress in each call, once the service's source factor and the client's speaker factor are removed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from emofactor.models.calibration import log_sum_exp
from emofactor.models.departures import Departures
from emofactor.models.factors import FactorModel
from emofactor.models.runs import find_runs
from emofactor.util.arrays import Array
from emofactor.util.errors import UserError

DISTRESSED = ("angry", "anger", "ang", "fearful", "fear", "fea", "sad", "sadness", "distressed", "distress")
OTHER_SHARE = 0.01  # the prior that a calm segment is clearly of another emotion, such as happy
STRENGTHS = (0.6, 1.3)  # of an emotion in a run, against the model's means
NOISY_SECONDS = 0.5  # at this length, the variance of a segment's scores is twice that of a long one
USUAL_SECONDS = 2.0
PRIOR_LOG_ODDS = -1.2  # that a call holds distress
SURE = 2.0  # log odds beyond this grow ever more slowly, since real errors have heavier tails than Gaussian ones
CHANGE_SCALE = 4.0  # in log odds
EARLIER_CALLS = 20


class Emotions(NamedTuple):
    """Columns of a model's scores."""

    names: list[str]  # of the distressed ones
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

    def against_calm(self, log_ratios: Array) -> Array:
        """From each emotion against neutral, to each distressed one against neutral and the others."""
        others = [k for k in range(log_ratios.shape[1]) if k not in (*self.distressed, self.neutral)]
        shares = np.array([1, *(OTHER_SHARE for _ in others)])
        calm = log_sum_exp(log_ratios[:, [self.neutral, *others]] + np.log(shares / shares.sum()), axis=1)
        return log_ratios[:, self.distressed] - calm[:, None]


class ClientSpeech(NamedTuple):
    """A client's segments in one call."""

    client: str
    scores: Array  # (segment, emotion), calibrated
    seconds: Array
    familiarity: Array


class Distress(NamedTuple):
    figure: float  # from 0 to 1
    by_segment: Array  # (segment, distressed emotion); its largest sum over the emotions is the call's figure
    weights: Array  # (segment,): what each counted for; about 1 for a sentence


def distress_of(calls: Sequence[ClientSpeech], factors: FactorModel, emotions: Emotions) -> list[Distress]:
    """For all calls of a service, whose speech is taken to be mostly neutral."""
    if not calls:
        return []
    counts = [len(call.scores) for call in calls]
    numbers = np.repeat(np.arange(len(calls)), counts)
    scores = np.concatenate([call.scores for call in calls])
    residuals, directions = factors.everyday_residuals(scores, [call.client for call in calls for _ in call.scores])
    weights = _weights(calls)
    departures = Departures(residuals, directions, emotions.neutral, numbers, weights)
    log_ratios = np.hstack([emotions.against_calm(departures.log_ratios(strength)) for strength in STRENGTHS])

    found = []
    for rows in np.split(np.arange(len(scores)), np.cumsum(counts)[:-1]):
        runs = find_runs(log_ratios[rows])
        figure = float(expit(SURE * np.arcsinh((PRIOR_LOG_ODDS + runs.log_bayes_factor) / SURE)))
        within = runs.posteriors.reshape(len(rows), len(STRENGTHS), -1).sum(axis=1)
        found.append(Distress(figure, figure * within / within.sum(axis=1).max(), weights[rows]))
    return found


def _weights(calls: Sequence[ClientSpeech]) -> Array:
    """What is unfamiliar about the whole service shows in its spread, so only a segment's own part of it counts."""
    seconds = np.concatenate([call.seconds for call in calls])
    familiarity = np.concatenate([call.familiarity for call in calls])
    by_length = (1 + NOISY_SECONDS / USUAL_SECONDS) / (1 + NOISY_SECONDS / seconds)
    return by_length * np.minimum(familiarity / np.median(familiarity), 1)


def changes(dates: Sequence[str], figures: Array) -> list[float | None]:
    """From -1 to 1, for one client's calls in the order of their dates: each against those of earlier dates."""
    log_odds = logit(np.clip(figures, 1e-4, 1 - 1e-4)).tolist()
    found: list[float | None] = []
    for own, first_of_date in zip(log_odds, np.searchsorted(dates, dates), strict=True):
        earlier = log_odds[max(0, first_of_date - EARLIER_CALLS) : first_of_date]
        found.append(float(np.tanh((own - np.median(earlier)) / CHANGE_SCALE)) if earlier else None)
    return found

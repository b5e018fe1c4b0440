"""Distress in each call, once the service's source factor and the client's speaker factor are removed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from emofactor.calls.emotions import Emotions
from emofactor.models.departures import Departures
from emofactor.models.factors import FactorModel
from emofactor.models.groups import numbered
from emofactor.models.runs import find_runs
from emofactor.util.arrays import Array

STRENGTHS = (0.6, 1.3)  # of an emotion in a run, against the model's means
NOISY_SECONDS = 0.5  # at this length, the variance of a segment's scores is twice that of a long one
USUAL_SECONDS = 2.0
PRIOR_LOG_ODDS = -1.2  # that a call holds distress
SURE = 2.0  # log odds beyond this grow ever more slowly, since real errors have heavier tails than Gaussian ones
KNOWN_CALM = -20.0  # the log ratio of a segment that the listener found calm
CHANGE_SCALE = 4.0  # in log odds
EARLIER_CALLS = 20


class ClientSpeech(NamedTuple):
    """A client's segments in one call."""

    client: str
    scores: Array  # (segment, emotion), calibrated
    seconds: Array
    familiarity: Array
    log_odds: Array  # that the segment is the client's, and no stranger's
    is_calm: Array  # the listener has marked it as a false alarm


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
    speakers = np.repeat(numbered([call.client for call in calls]), counts)
    residuals, directions = factors.everyday_residuals(scores, speakers.tolist())
    weights = _weights(calls)
    departures = Departures(residuals, directions, emotions.neutral, numbers, speakers, weights)
    log_ratios = np.hstack([emotions.against_calm(departures.log_ratios(strength)) for strength in STRENGTHS])
    # A stranger may have any emotion, so a segment tells no more of distress than of who speaks.
    log_odds = np.concatenate([call.log_odds for call in calls])
    log_ratios = -np.logaddexp(-log_ratios, -log_odds[:, None])
    log_ratios[np.concatenate([call.is_calm for call in calls])] = KNOWN_CALM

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

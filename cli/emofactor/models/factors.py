"""Source and speaker factors: the first paper's idea, on a system's scores.

The scores of a recording are whitened, and then

    x = a m_k + h + y_s + e                                                                                        (1)

    m_k   the mean of its emotion k; the separation a shrinks the means, since a new source is less distinct
    h     the source factor, shared by a whole corpus or service     h ~ N(mu, S)
    y_s   the factor of its speaker s                                y_s ~ N(0, diag(phi))
    e     noise                                                      e ~ N(0, I)

A hypothesis fixes the separation, the prior of h, and the mix of emotions (mixes.py). The factors are estimated under
each hypothesis, and the results are averaged by how well each explains the scores.

Shapes: n recordings, K emotions, d = K - 1 dimensions, P speakers, T sets of shares of the emotions.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from emofactor.models.calibration import log_softmax, log_sum_exp
from emofactor.models.linear import Linear
from emofactor.models.mixes import MOSTLY, Mix, usual_mixes, with_share
from emofactor.models.speaker_step import update_speakers
from emofactor.util.arrays import Array

# S = SOURCE_VARIANCE I + SOURCE_SHARE_OF_EMOTIONS cov(m)
SOURCE_VARIANCE = 0.18
SOURCE_SHARE_OF_EMOTIONS = 0.05
CONVERSATION_VARIANCE = 1.5  # times S
CONVERSATION_DOUBT = 0.5  # the variance of how far it lies along its mean offset, as a share of that offset
USUAL_CONVERSATION = 0.05  # the prior that speech is conversation, where its sound does not tell

# A speaker's recordings err alike, and so do a source's speakers. Each therefore counts for less than one observation.
RECORDING_CORRELATION = 0.1
SPEAKER_CORRELATION = 0.05
SHARES_IN_DECISIONS = 0.22  # the power of a mix's shares in the decisions; at 1, rare emotions would seldom be named
# A batch of one emotion looks like all emotions with a small separation. So its prior grows with this power of it.
SEPARATION_PRIOR = 4.0
ITERATIONS = 4
LEAST_POSTERIOR = 1e-5  # of a hypothesis that counts


class Enrolment(NamedTuple):
    """A speaker's recordings that are known to be neutral."""

    scores: Array  # (K,), their mean
    recordings: int


class Hypothesis(NamedTuple):
    mix: Mix
    separation: float
    means: Array  # (K, d): a m_k
    source_mean: Array  # (d,): mu
    source_covariance: Array  # (d, d): S
    log_shares: Array  # (K,): the prior of the emotions when a recording is decided

    @property
    def log_prior(self) -> float:
        return float(np.log(self.mix.prior) + SEPARATION_PRIOR * np.log(self.separation))


class Estimate(NamedTuple):
    """The factors under one hypothesis."""

    hypothesis: Hypothesis
    log_evidence: float  # with the hypothesis's prior, and but for a constant of the batch
    source: Array  # (d,): h
    offsets: Array  # (P, T, d): h + y_s, if the speaker has each set of shares
    sets: Array  # (P, T): the probability that they have it


class _Batch:
    """Whitened scores, grouped by speaker."""

    def __init__(self, x: Array, speakers: Sequence[Hashable]) -> None:
        numbers: dict[Hashable, int] = {}
        self.x = x
        self.speaker = np.array([numbers.setdefault(name, len(numbers)) for name in speakers])
        self.counts = np.bincount(self.speaker)
        grouped = x[np.argsort(self.speaker, kind="stable")]
        self._starts = np.cumsum(self.counts) - self.counts
        self.mean_x = self.means(grouped)  # (P, d)
        self.deviations = grouped - np.repeat(self.mean_x, self.counts, axis=0)  # (n, d), in the order of the speakers

    def means(self, values: Array) -> Array:
        """(n, ...) in the order of the speakers -> (P, ...)"""
        return (np.add.reduceat(values, self._starts).T / self.counts).T


@dataclass(frozen=True)
class FactorModel:
    whitening: Linear  # from calibrated scores to x
    means: Array  # (K, d)
    speaker_variance: Array  # (d,): phi
    separations: Array  # the values that `a` may take; the first is the usual one
    neutral: int | None = None  # the number of the neutral class
    conversation: Array | None = None  # (d,): mu of unscripted speech, if any was seen in training

    def alone(
        self, scores: Array, enrolment: Enrolment | None = None, conversation: Array | float = USUAL_CONVERSATION
    ) -> Array:
        """(n, K) log posteriors of recordings that say nothing of each other. The factors are integrated out.

        `conversation` is the prior that each is conversation.
        """
        x = self.whitening.score(scores)
        noise = np.eye(x.shape[1])
        joint = []
        for hypothesis in self._hypotheses_of_one_recording:
            if not enrolment and hypothesis.separation != self.separations[0]:
                continue
            # The offset h + y_s is Gaussian.
            mean = hypothesis.source_mean
            covariance = hypothesis.source_covariance + np.diag(self.speaker_variance)
            prior = conversation if hypothesis.mix.is_conversation else 1 - conversation
            log_weight = hypothesis.log_prior + np.log(np.reshape(prior, (-1, 1)))
            if enrolment:
                residual = self.whitening.score(enrolment.scores) - hypothesis.means[self.neutral] - mean
                spread = covariance + noise / _independent(enrolment.recordings, RECORDING_CORRELATION)
                log_weight += _log_gaussian(residual, spread)
                gain = covariance @ np.linalg.inv(spread)
                mean = mean + gain @ residual
                covariance = covariance - gain @ covariance
            log_likelihoods = _log_gaussian(x[:, None] - hypothesis.means - mean, covariance + noise)
            joint.append(log_weight + hypothesis.log_shares + log_likelihoods)
        return log_softmax(log_sum_exp(np.array(joint), axis=0))

    def together(self, scores: Array, speakers: Sequence[Hashable], conversation: float = USUAL_CONVERSATION) -> Array:
        """(n, K) log posteriors of recordings from one source, with the factors that all of them give."""
        batch = _Batch(self.whitening.score(scores), speakers)
        posteriors = np.zeros(scores.shape)
        for weight, estimate in self._weighted_estimates(batch, conversation):
            log_likelihoods = _log_likelihoods(batch, estimate.hypothesis.means, estimate.offsets)
            by_set = np.exp(log_softmax(log_likelihoods + estimate.hypothesis.log_shares))
            posteriors += weight * np.einsum("nt,ntk->nk", estimate.sets[batch.speaker], by_set)
        return log_softmax(np.log(posteriors + 1e-30))

    def everyday_residuals(self, scores: Array, speakers: Sequence[Hashable]) -> tuple[Array, Array]:
        """For recordings that are known to be mostly neutral.

        Returns x less its expected factors, (n, d), and the emotions' means, (K, d). Both are less the neutral mean.
        """
        batch = _Batch(self.whitening.score(scores), speakers)
        offsets = np.zeros((len(batch.counts), batch.x.shape[1]))
        means = np.zeros_like(self.means)
        for weight, estimate in self._weighted_estimates(batch, USUAL_CONVERSATION, everyday=True):
            offsets += weight * (estimate.sets[:, :, None] * estimate.offsets).sum(axis=1)
            means += weight * estimate.hypothesis.means
        return batch.x - offsets[batch.speaker] - means[self.neutral], means - means[self.neutral]

    def estimate(
        self, scores: Array, speakers: Sequence[Hashable], conversation: float = USUAL_CONVERSATION
    ) -> Estimate:
        """The factors of recordings from one source, under the most probable hypothesis."""
        weighted = self._weighted_estimates(_Batch(self.whitening.score(scores), speakers), conversation)
        return max(weighted, key=lambda pair: pair[0])[1]

    def for_source(self, estimate: Estimate) -> tuple[Linear, Self]:
        """For a source whose factor is known: a map that calibrates its scores, and the model of the mapped scores."""
        hypothesis = estimate.hypothesis
        mapping, model = self._calibrated(hypothesis, estimate.source, np.diag(self.speaker_variance))
        return mapping, replace(model, separations=np.array([hypothesis.separation]), conversation=None)

    def for_any_source(self) -> tuple[Linear, Self]:
        """The same, for a source that is not known, and is not conversation."""
        hypothesis = self._hypotheses_of_one_recording[0]
        covariance = hypothesis.source_covariance + np.diag(self.speaker_variance)
        return self._calibrated(hypothesis, hypothesis.source_mean, covariance)

    def _calibrated(self, hypothesis: Hypothesis, offset: Array, covariance: Array) -> tuple[Linear, Self]:
        """With one Gaussian offset, the log posteriors are affine in x, and so in the scores."""
        means = hypothesis.means
        weights = np.linalg.solve(covariance + np.eye(len(offset)), means.T)  # (d, K)
        bias = hypothesis.log_shares - np.einsum("kd,dk->k", means, weights) / 2
        weights -= weights.mean(axis=1, keepdims=True)  # adding one number to all scores changes nothing
        mapping = Linear(self.whitening.weights @ weights, (self.whitening.bias - offset) @ weights + bias)
        inverse = np.linalg.pinv(weights)
        return mapping, replace(self, whitening=Linear(inverse, -bias @ inverse))

    def _weighted_estimates(
        self, batch: _Batch, conversation: float, everyday: bool = False
    ) -> list[tuple[float, Estimate]]:
        """The posterior of each hypothesis that has any, with its estimate."""
        shares, mixes = usual_mixes(len(self.means), self.neutral, conversation)
        hypotheses = self._hypotheses([mix for mix in mixes if mix.is_everyday or not everyday], shares)
        estimates: list[Estimate] = []
        total = -np.inf
        for hypothesis in hypotheses:  # an estimate is large, so those that are already outweighed go at once
            estimates.append(self._estimate(batch, hypothesis, shares))
            total = np.logaddexp(total, estimates[-1].log_evidence)
            estimates = [own for own in estimates if np.exp(own.log_evidence - total) > LEAST_POSTERIOR]
        return [(np.exp(estimate.log_evidence - total), estimate) for estimate in estimates]

    def _estimate(self, batch: _Batch, hypothesis: Hypothesis, shares: Array) -> Estimate:
        """EM. It starts from the hypothesis's own shares, so each hypothesis is also another start."""
        means = hypothesis.means
        observations = _independent(batch.counts, RECORDING_CORRELATION)  # (P,)
        speaker_weight = _independent(len(observations), SPEAKER_CORRELATION) / len(observations)
        # A speaker's mean residual is h + y_s + the mean of their noise. This is its precision, given h.
        precision = 1 / (self.speaker_variance + 1 / observations[:, None])  # (P, d)
        prior_precision = np.linalg.inv(hypothesis.source_covariance)
        source_covariance = np.linalg.inv(prior_precision + np.diag(speaker_weight * precision.sum(axis=0)))
        gains = self.speaker_variance * precision

        own = batch.deviations @ means.T - np.vecdot(means, means) / 2  # (n, K): see speaker_step.py
        own_scales = log_sum_exp(own, axis=1)
        own_factors = np.exp(own - own_scales[:, None])
        mean_scales = batch.means(own_scales)[:, None]

        found_shares = np.tile(shares, (len(observations), 1, 1))  # (P, T, K)
        sets = np.tile(hypothesis.mix.weights, (len(observations), 1))  # (P, T)
        speaker_factors = np.empty((*sets.shape, means.shape[1]))  # (P, T, d)
        for _ in range(ITERATIONS):
            # The source factor, given the emotions.
            residuals = batch.mean_x - (sets[:, None] @ found_shares)[:, 0] @ means  # (P, d)
            pull = precision * (residuals - hypothesis.source_mean)
            source = hypothesis.source_mean + speaker_weight * pull.sum(axis=0) @ source_covariance

            # Each speaker's factor, their emotions, and then their set of shares.
            log_likelihoods, log_priors = update_speakers(
                own_factors,
                batch.counts,
                batch.mean_x - source,
                gains,
                self.speaker_variance,
                means,
                shares,
                found_shares,
                speaker_factors,
            )
            log_sets = (
                np.log(hypothesis.mix.weights) + observations[:, None] * (log_likelihoods + mean_scales) + log_priors
            )
            log_speakers = log_sum_exp(log_sets, axis=1)
            sets = np.exp(log_sets - log_speakers[:, None])

        log_evidence = (
            hypothesis.log_prior
            + speaker_weight * log_speakers.sum()
            + _log_gaussian(source - hypothesis.source_mean, hypothesis.source_covariance)
            + np.linalg.slogdet(source_covariance).logabsdet / 2  # Laplace's approximation of the integral over h
        )
        return Estimate(hypothesis, float(log_evidence), source, source + speaker_factors, sets)

    @cached_property
    def _hypotheses_of_one_recording(self) -> list[Hypothesis]:
        """One recording says nothing of the mix: it has any emotion, or it is conversation."""
        count = len(self.means)
        mixes = [Mix("speech", 1, np.ones(1)), Mix("conversation", 1, np.ones(1), is_conversation=True)]
        return self._hypotheses(mixes, np.full((1, count), 1 / count))

    def _hypotheses(self, mixes: Sequence[Mix], shares: Array) -> list[Hypothesis]:
        count, dimensions = self.means.shape
        usual = SOURCE_VARIANCE * np.eye(dimensions) + SOURCE_SHARE_OF_EMOTIONS * self.means.T @ self.means / count
        hypotheses = []
        for mix in mixes:
            if not mix.is_conversation:
                mean = np.zeros(dimensions)
                covariance = usual
                log_shares = log_softmax(SHARES_IN_DECISIONS * np.log(mix.weights @ shares))
            elif self.conversation is not None and self.neutral is not None:
                mean = self.conversation
                covariance = CONVERSATION_VARIANCE * usual + CONVERSATION_DOUBT * np.outer(mean, mean)
                log_shares = np.log(with_share(self.neutral, MOSTLY, count))
            else:
                continue
            hypotheses += [Hypothesis(mix, a, a * self.means, mean, covariance, log_shares) for a in self.separations]
        return hypotheses


def _independent(count: Array | int, correlation: float) -> Array:
    """So many correlated observations tell as much as this many independent ones."""
    return np.asarray(count / (1 + correlation * (count - 1)))


def _log_likelihoods(batch: _Batch, means: Array, offsets: Array) -> Array:
    """(n, T, K): log N(x; a m_k + h + y_s, I), but for a constant."""
    residuals = batch.x[:, None] - offsets[batch.speaker]
    return residuals @ means.T - (np.vecdot(residuals, residuals)[:, :, None] + np.vecdot(means, means)) / 2


def _log_gaussian(residuals: Array, covariance: Array) -> Array:
    """Along the last axis, but for a constant."""
    distances = np.vecdot(residuals @ np.linalg.inv(covariance), residuals)
    return -(distances + np.linalg.slogdet(covariance).logabsdet) / 2

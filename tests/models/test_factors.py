"""The factor model, on scores drawn from its own equation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import balanced_accuracy_score

from emofactor.models import factors
from emofactor.models.factor_fitting import assumed_factors, fit_factors
from emofactor.models.factors import Enrolment, FactorModel
from emofactor.models.linear import Linear
from emofactor.models.speaker_step import update_speakers

ANGRY, HAPPY, NEUTRAL, SAD = range(4)
MEANS = 1.3 * np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
SPEAKER_VARIANCE = np.array([0.2, 0.4, 0.6])
SOURCE = 0.4 * (MEANS[SAD] - MEANS[NEUTRAL])  # everyone sounds rather sad
TO_SCORES = np.array([[2.0, -1, 0, -1], [0, 1, 1, -2], [1, 1, -3, 1]])
MODEL = FactorModel(Linear(np.linalg.pinv(TO_SCORES), np.zeros(3)), MEANS, SPEAKER_VARIANCE, np.ones(1), NEUTRAL)


def drawn(labels, source=SOURCE, separation=1.0, seed=0):
    """`labels` is (speaker, recording)."""
    rng = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(len(labels)), labels.shape[1])
    offsets = source + rng.normal(0, np.sqrt(SPEAKER_VARIANCE), (len(labels), 3))[speakers]
    x = separation * MEANS[labels.ravel()] + offsets + rng.normal(size=offsets.shape)
    best = np.square((x - offsets)[:, None] - separation * MEANS).sum(axis=2).argmin(axis=1)  # it knows the factors
    return SimpleNamespace(scores=x @ TO_SCORES, x=x, labels=labels.ravel(), speakers=speakers, best=best)


def shares(weights, speakers=40, each=30):
    return np.random.default_rng(1).choice(4, (speakers, each), p=np.array(weights) / sum(weights))


def recall(batch, decisions):
    return balanced_accuracy_score(batch.labels, decisions if decisions.ndim == 1 else decisions.argmax(axis=1))


@pytest.mark.parametrize(
    "labels",
    [
        shares([1, 1, 1, 1]),
        shares([1, 1, 12, 1]),
        shares([1, 1, 1, 1], 200, 5),
        np.repeat(np.arange(60)[:, None] % 4, 15, 1),
    ],
    ids=["balanced", "80% neutral", "five each", "one emotion each"],
)
def test_a_batch_recovers_half_of_what_the_factors_cost(labels):
    batch = drawn(labels)
    alone = recall(batch, MODEL.alone(batch.scores))
    best = recall(batch, batch.best)
    assert best > alone + 0.05
    assert recall(batch, MODEL.together(batch.scores, batch.speakers)) > (alone + best) / 2


@pytest.mark.parametrize("emotion", range(4))
def test_a_batch_of_one_emotion_keeps_it(emotion):
    batch = drawn(np.full((12, 15), emotion), source=SOURCE / 3)
    alone, together = MODEL.alone(batch.scores), MODEL.together(batch.scores, batch.speakers)
    assert np.mean(together.argmax(axis=1) == emotion) >= np.mean(alone.argmax(axis=1) == emotion)


def test_the_source_factor_and_the_separation_are_found_without_speakers():
    model = replace(MODEL, separations=np.array([1, 0.6]))
    batch = drawn(shares([1, 1, 1, 1], 600, 1), separation=0.6)
    estimate = model.estimate(batch.scores, batch.speakers)
    assert estimate.hypothesis.separation == 0.6
    assert np.linalg.norm(estimate.source - SOURCE) < 0.4 * np.linalg.norm(SOURCE)


def test_conversation_lies_far_off_and_is_still_neutral():
    offset = 0.8 * (MEANS[SAD] + MEANS[HAPPY]) - 0.8 * MEANS[NEUTRAL]
    batch = drawn(shares([0, 0, 1, 0], 20, 8), source=offset)
    knowing = replace(MODEL, conversation=0.7 * offset)
    assert np.mean(MODEL.together(batch.scores, batch.speakers).argmax(axis=1) == NEUTRAL) < 0.5
    assert np.mean(knowing.together(batch.scores, batch.speakers, 0.5).argmax(axis=1) == NEUTRAL) > 0.9


def test_one_recording_gets_the_posterior_of_the_equation():
    batch = drawn(shares([1, 1, 1, 1], 5, 1))
    source = factors.SOURCE_VARIANCE * np.eye(3) + factors.SOURCE_SHARE_OF_EMOTIONS * np.cov(MEANS.T, bias=True)
    offset = source + np.diag(SPEAKER_VARIANCE)
    alone = np.transpose([multivariate_normal(mean, offset + np.eye(3)).logpdf(batch.x) for mean in MEANS])
    assert_allclose(MODEL.alone(batch.scores), log_softmax(alone, axis=1), atol=1e-9)

    # With one neutral recording, the two recordings are jointly Gaussian.
    neutral = np.array([0.5, -1, 2])
    pair = np.block([[offset + np.eye(3), offset], [offset, offset + np.eye(3)]])
    both = np.column_stack([batch.x, np.tile(neutral, (5, 1))])
    joint = np.transpose([multivariate_normal(np.r_[mean, MEANS[NEUTRAL]], pair).logpdf(both) for mean in MEANS])
    assert_allclose(MODEL.alone(batch.scores, Enrolment(neutral @ TO_SCORES, 1)), log_softmax(joint, axis=1), atol=1e-9)


def test_calibrated_scores_are_log_posteriors_and_keep_their_factors():
    batch = drawn(shares([1, 1, 1, 1], 10, 8))
    mapping, model = MODEL.for_any_source()
    mapped = mapping.score(batch.scores)
    assert_allclose(log_softmax(mapped, axis=1), MODEL.alone(batch.scores), atol=1e-9)
    assert_allclose(model.together(mapped + 7, batch.speakers), MODEL.together(batch.scores, batch.speakers), atol=1e-8)


def test_a_known_source_helps_new_speakers_and_is_not_removed_twice():
    pool, test = drawn(shares([1, 1, 12, 1])), drawn(shares([1, 1, 1, 1], 300, 4), seed=1)
    mapping, model = MODEL.for_source(MODEL.estimate(pool.scores, pool.speakers))
    assert recall(test, mapping.score(test.scores)) > recall(test, MODEL.alone(test.scores)) + 0.03
    assert np.linalg.norm(model.estimate(mapping.score(pool.scores), pool.speakers).source) < 0.3


def test_fitting_finds_the_parameters():
    parts = [
        drawn(shares(weights, 150), source, seed=seed)
        for seed, (weights, source) in enumerate([([1, 1, 1, 1], SOURCE), ([3, 0, 1, 1], -SOURCE)])
    ]
    scores, labels = (np.concatenate([getattr(part, name) for part in parts]) for name in ("scores", "labels"))
    speakers = np.concatenate([parts[0].speakers, 1000 + parts[1].speakers])
    model = fit_factors(scores, labels, speakers, NEUTRAL, corpora=speakers // 1000)
    assert_allclose(model.speaker_variance, SPEAKER_VARIANCE, rtol=0.25)
    assert_allclose(model.means @ model.means.T, MEANS @ MEANS.T, atol=0.5)  # whatever the rotation
    assert fit_factors(scores[:4], np.arange(4), speakers[:4], NEUTRAL) is None


def test_assumed_factors_take_scores_for_log_likelihoods():
    model = assumed_factors(4, NEUTRAL)
    scores = np.random.default_rng(0).normal(0, 2, (6, 4))
    x = model.whitening.score(scores)
    assert_allclose(softmax(-np.square(x[:, None] - model.means).sum(axis=2) / 2, axis=1), softmax(scores, axis=1))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(2, 8), st.integers(1, 12), st.sampled_from([0.0, 1.0, 1e3]), st.booleans())
def test_any_batch_gets_probabilities_whatever_its_order(emotions, count, size, has_neutral):
    rng = np.random.default_rng(count)
    model = assumed_factors(emotions, 0 if has_neutral else None)
    scores, speakers, order = (
        rng.normal(0, size, (count, emotions)),
        rng.integers(3, size=count),
        rng.permutation(count),
    )
    found = np.exp(model.together(scores, speakers))
    assert_allclose(found.sum(axis=1), 1)
    assert_allclose(np.exp(model.together(scores[order], speakers[order])), found[order], atol=1e-6)


@pytest.mark.parametrize("spread", [1, 20])
def test_the_speakers_step_gives_the_posteriors_of_the_equation(spread):
    rng = np.random.default_rng(0)
    counts = np.array([1, 4, 2])
    means, shares = rng.normal(size=(4, 3)), rng.dirichlet(np.ones(4), 5)
    x = np.split(rng.normal(0, spread, (7, 3)), np.cumsum(counts)[:-1])  # less the source factor
    mean_x = np.array([own.mean(axis=0) for own in x])
    deviations = [own - own.mean(axis=0) for own in x]
    own = np.concatenate(deviations) @ means.T - np.vecdot(means, means) / 2
    gains, variance = rng.uniform(size=(3, 3)), rng.uniform(0.5, 1, 3)
    found, y = np.tile(shares, (3, 1, 1)), np.empty((3, 5, 3))
    likelihoods, priors = update_speakers(
        softmax(own, axis=1), counts, mean_x, gains, variance, means, shares, found, y
    )
    assert_allclose(y, gains[:, None] * (mean_x[:, None] - shares @ means))
    assert_allclose(priors, -(y**2 / variance).sum(axis=2) / 2)
    for p in range(3):
        joint = np.log(shares) - ((x[p][:, None, None] - y[p, :, None] - means) ** 2).sum(axis=3) / 2  # (n, T, K)
        assert_allclose(found[p], softmax(joint, axis=2).mean(axis=0), atol=1e-9)
        expected = np.logaddexp.reduce(joint, axis=2).mean(axis=0)
        assert_allclose(likelihoods[p] - likelihoods[p, 0], expected - expected[0], atol=1e-9)

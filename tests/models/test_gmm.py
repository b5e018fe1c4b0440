from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture

import reference
from emofactor.models import gmm
from emofactor.models.posteriors import Aligner
from emofactor.models.stats import Stats


def step(model, frames, prune=gmm.PRUNE, floor=0.0):
    aligner = Aligner(replace(model, prune=prune))
    moments = gmm.Moments(*aligner.moments(frames, order=2), aligner.origin)
    return gmm.m_step(model, moments, floor), moments.per_frame


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("prune", "tolerance"), [(0, 1e-5), (gmm.PRUNE, 1e-3)])
def test_one_step_equals_scikit_learn(prune, tolerance):
    rng = np.random.default_rng(0)
    frames, start = reference.draw(rng, reference.random_gmm(rng), 30_000), reference.random_gmm(rng)
    initial = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    theirs = GaussianMixture(6, covariance_type="diag", max_iter=1, reg_covar=0, **initial).fit(frames.astype(float))
    ours, likelihood = step(start, frames, prune)
    assert_allclose(ours.weights, theirs.weights_, atol=tolerance)
    assert_allclose(ours.means, theirs.means_, atol=3 * tolerance)
    assert_allclose(ours.variances, theirs.covariances_, atol=10 * tolerance)
    assert likelihood == pytest.approx(theirs.lower_bound_, abs=tolerance)


@given(st.integers(0, 1000))
def test_em_never_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    frames, model, history = reference.draw(rng, reference.random_gmm(rng), 2000), reference.random_gmm(rng), []
    for _ in range(8):
        model, likelihood = step(model, frames)
        history.append(likelihood)
    assert np.diff(history).min() > -1e-5


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1000, 1), (0, 0.2), (0, 0.01)])
def test_statistics_equal_the_float64_equations(offset, scale):
    """The narrower Gaussians give log-likelihoods of both signs, and then only positive best ones."""
    rng = np.random.default_rng(1)
    model = reference.random_gmm(rng, 64, 20)
    model = gmm.Gmm(model.weights, 0.4 * scale * model.means + offset, scale**2 * model.variances)
    frames = reference.draw(rng, model, 3000)
    zero, first = reference.statistics(model, frames)
    assert_allclose(
        Aligner(replace(model, prune=0)).statistics([frames], 1)[1][0] * model.deviations, first, atol=2e-4 * scale
    )
    pruned = Stats.of(model, [frames])
    assert np.abs(pruned.zero[0] - zero).sum() < 3e-4 * len(frames)
    assert np.linalg.norm(pruned.first[0] * model.deviations - first) < 3e-3 * np.linalg.norm(first)


@pytest.mark.parametrize(("features", "order"), [(20, 1), (13, 2)])
def test_narrow_gaussians_take_the_sparse_sums_and_get_the_dense_result(features, order):
    rng = np.random.default_rng(2)
    model = reference.random_gmm(rng, 64, features)
    aligner, frames = Aligner(replace(model, means=2 * model.means)), reference.draw(rng, model, 1500)
    assert aligner.sparse and not Aligner(replace(model, means=0.1 * model.means)).sparse
    sums, likelihood = aligner.moments(frames, order)
    aligner.sparse = False
    assert_allclose(sums, aligner.moments(frames, order)[0], rtol=1e-3, atol=1e-2)
    assert likelihood == pytest.approx(aligner.moments(frames, order)[1])


@given(st.integers(0, 1000), st.integers(1, 699))
def test_statistics_of_parts_add_up_to_the_whole(seed, cut):
    rng = np.random.default_rng(seed)
    frames = reference.draw(rng, model := reference.random_gmm(rng), 700)
    parts, whole = Stats.of(model, [frames[:cut], frames[cut:]]), Stats.of(model, [frames])
    for total in (parts[:1] + parts[1:], parts.pool([[1, 0]])):
        assert_allclose(total.first, whole.first, atol=2e-3)
        assert total.zero.sum() == pytest.approx(700, abs=1e-2)


def test_identical_frames_and_empty_gaussians_give_a_finite_model():
    frames = np.ones((500, 3), np.float32)
    model = gmm.grow(gmm.single_gaussian(frames), 8, np.random.default_rng(0))
    model.means[0] += 1e3
    for _ in range(3):
        model, likelihood = step(model, frames)
    assert np.isfinite([*model.means.flat, *np.log(model.variances).flat, *np.log(model.weights), likelihood]).all()


@pytest.mark.parametrize(("mixtures", "sizes"), [(1, []), (8, [2, 4, 8]), (11, [2, 3, 6, 11])])
def test_growth_ends_at_the_size_asked_for(mixtures, sizes):
    assert gmm.growth_sizes(mixtures) == sizes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_step_with_shared_variances_equals_scikit_learn_and_keeps_them():
    rng = np.random.default_rng(0)
    frames, start = reference.draw(rng, reference.random_gmm(rng), 5000), reference.random_gmm(rng)
    start = replace(start, variances=np.tile(frames.var(axis=0, dtype=float), (6, 1)), prune=0)
    initial = {"weights_init": start.weights, "means_init": start.means, "precisions_init": 1 / start.variances}
    theirs = GaussianMixture(6, covariance_type="diag", max_iter=1, reg_covar=0, **initial).fit(frames.astype(float))
    aligner = Aligner(start)
    ours = gmm.m_step(start, moments := gmm.Moments(*aligner.moments(frames, order=1), aligner.origin), 0.0)
    assert aligner.shared
    assert_allclose(ours.means, theirs.means_, atol=3e-5)
    assert_allclose(ours.variances, start.variances)
    assert moments.per_frame == pytest.approx(theirs.lower_bound_, abs=1e-5)

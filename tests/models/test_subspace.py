import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.stats import ortho_group

import reference
from emofactor.models import subspace
from emofactor.models.emotion_space import joint_speaker_offset, without_speaker
from emofactor.models.inverses import inverses
from emofactor.models.stats import Stats
from emofactor.models.subspace import Expectations, Subspace
from emofactor.models.sums import Sums

MIXTURES, FEATURES, RANK = 8, 6, 3
WEIGHTS = np.full(MIXTURES, 1 / MIXTURES)


def generated(count, seed=0):
    """Statistics of frames drawn from a known subspace."""
    rng = np.random.default_rng(seed)
    loadings = 0.5 * rng.standard_normal((MIXTURES, FEATURES, RANK))
    zero = rng.poisson(12, (count, MIXTURES)).astype(float)
    offsets = np.einsum("mfr,nr->nmf", loadings, rng.standard_normal((count, RANK)))
    return loadings, Stats(
        zero, zero[..., None] * offsets + np.sqrt(zero)[..., None] * rng.standard_normal(offsets.shape)
    )


def pca(stats, rank):
    axes = np.random.default_rng(0).standard_normal((MIXTURES * FEATURES, rank + 10))
    for _ in range(2):
        axes, scatter = subspace.principal_axes(*Sums().add(subspace.covariance_times(stats, axes, WEIGHTS)))
    return subspace.pca_start(axes[:, :rank], scatter[:rank], len(stats), WEIGHTS)


def trained(stats, loadings, iterations):
    objectives = []
    for _ in range(iterations):
        sums = Expectations(*Sums().add(Subspace(loadings).e_step(stats)))
        loadings = subspace.m_step(sums, slice(None))
        objectives.append(sums.objective)
    return loadings, objectives


def test_factors_and_one_em_step_equal_the_float64_equations():
    loadings, stats = generated(40)
    ones = np.ones((MIXTURES, FEATURES))
    means, covariances = map(
        np.array,
        zip(
            *(reference.posterior(loadings, ones, n, f) for n, f in zip(stats.zero, stats.first, strict=True)),
            strict=True,
        ),
    )
    assert_allclose(Subspace(loadings).factors(stats), means, atol=1e-5)
    second = covariances + means[:, :, None] * means[:, None]
    solved = np.einsum("nmf,nr->mfr", stats.first, means) @ np.linalg.inv(np.einsum("nm,nrs->mrs", stats.zero, second))
    sums = Sums().add(Subspace(loadings).e_step(stats[:15])).add(Subspace(loadings).e_step(stats[15:20]))
    sums += Sums().add(Subspace(loadings).e_step(stats[20:]))
    stepped = subspace.m_step(Expectations(*sums), slice(None))
    assert_allclose(stepped, solved @ np.linalg.cholesky(second.mean(0)), atol=1e-4)


@pytest.mark.parametrize("size", [1, 7, 41, 100, 203])
def test_inverses_equal_lapacks(size):
    rng = np.random.default_rng(size)
    roots = rng.standard_normal((3, size, size)) * np.geomspace(30, 0.03, size)
    matrices = roots @ roots.mT + np.eye(size)
    found, log_determinants = inverses(matrices.astype(np.float32))
    assert_allclose(found, np.linalg.inv(matrices), atol=2e-3)
    assert_allclose(log_determinants, np.linalg.slogdet(matrices)[1], rtol=1e-4)


def test_factors_of_an_hour_of_speech_at_rank_100_equal_the_float64_equations():
    rng = np.random.default_rng(0)
    loadings = rng.standard_normal((32, 20, 100)) * np.geomspace(0.3, 0.003, 100) @ ortho_group.rvs(100, random_state=0)
    zero = 360_000 * rng.dirichlet(np.ones(32))
    first = zero[:, None] * (loadings @ rng.standard_normal(100))
    expected, _ = reference.posterior(loadings, np.ones((32, 20)), zero, first)
    assert_allclose(Subspace(loadings).factors(Stats(zero[None], first[None]))[0], expected, atol=5e-3)


def test_em_from_a_random_start_never_lowers_its_objective():
    _, objectives = trained(
        generated(200)[1], 0.1 * np.random.default_rng(5).standard_normal((MIXTURES, FEATURES, RANK)), 15
    )
    assert np.diff(objectives).min() > -1e-4
    assert objectives[-1] > 2 * objectives[0]


def test_a_known_subspace_is_recovered_with_its_scale():
    truth, stats = generated(2000)
    found, truth = trained(stats, pca(stats, RANK), 5)[0].reshape(-1, RANK), truth.reshape(-1, RANK)
    assert np.degrees(subspace_angles(found, truth)).max() < 2
    assert np.linalg.norm(found @ found.T - truth @ truth.T) < 0.08 * np.linalg.norm(truth @ truth.T)


def test_a_rank_above_the_number_of_speakers_and_an_empty_gaussian_stay_finite():
    stats = generated(3)[1]
    stats.zero[:, 0] = stats.first[:, 0] = 0
    loadings, _ = trained(stats, pca(stats, 20), 5)
    assert np.isfinite(Subspace(loadings).factors(stats)).all()
    assert np.linalg.matrix_rank(loadings.reshape(-1, 20), tol=1e-2) == 3


def speaker_with_emotions():
    rng = np.random.default_rng(5)
    voices, moods = Subspace(rng.normal(size=(4, 3, 2))), Subspace(rng.normal(size=(4, 3, 3)))
    return Stats(rng.uniform(1, 9, (5, 4)), rng.normal(size=(5, 4, 3))), voices, moods


def test_joint_estimation_over_a_speaker_solves_the_whole_system():
    stats, voices, moods = speaker_with_emotions()
    loadings = np.hstack([np.tile(voices.matrix, (5, 1)), np.kron(np.eye(5), moods.matrix)])
    counts = np.repeat(stats.zero.ravel(), 3)
    solution = np.linalg.solve(np.eye(17) + loadings.T * counts @ loadings, loadings.T @ stats.first.ravel())
    found = moods.factors(stats.around(joint_speaker_offset(stats, voices, moods)))
    assert np.allclose(found, solution[2:].reshape(5, 3), atol=1e-4)


def test_a_speakers_residual_is_the_map_estimate_of_what_eigenvoices_leave():
    stats, voices, _ = speaker_with_emotions()
    speaker = stats.pool([range(5)])
    left = without_speaker(speaker, speaker, voices).first
    assert np.allclose(
        without_speaker(speaker, speaker, voices, 16).first, left * (16 / (16 + speaker.zero))[..., None]
    )

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import SVC

from emofactor.backends import Backend, scaling
from emofactor.models import calibration, ridge, speaker_norm
from emofactor.models.examples import Examples
from emofactor.system import settings
from emofactor.system.system import System
from emofactor.system.training import TrainingSet, TrainingVectors
from emofactor.util.cache import Cache
from emofactor.util.records import from_tree, to_tree
from helpers import needs

BACKENDS = settings.load().backends
WITHIN_A_CORPUS = [name for name, backend in BACKENDS.items() if name != "gb" and not backend.across_corpora]


def scores_of(kind, options, vectors, labels, test):
    backend = Backend.of({"type": kind} | options)
    return backend.fit(vectors, Examples(labels), 0).score(test)


def blobs(count=90, width=5, classes=3, seed=0, gap=1.0):
    labels = np.arange(count) % classes
    centres = gap * np.random.default_rng(99).standard_normal((classes, width))
    return centres[labels] + np.random.default_rng(seed).standard_normal((count, width)), labels


def test_crf_is_logistic_regression_even_on_negative_values():
    vectors, labels = blobs()
    vectors -= 2
    with_bias = np.c_[vectors, np.ones(len(vectors))]
    theirs = LogisticRegression(C=0.7, fit_intercept=False, tol=1e-10, max_iter=5000).fit(with_bias, labels)
    ours = softmax(scores_of("crf", {"cost": 0.7}, vectors, labels, vectors), axis=1)
    assert_allclose(ours, theirs.predict_proba(with_bias), atol=5e-3)


def test_gaussian_back_end_is_linear_discriminant_analysis():
    vectors, labels = blobs()
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(vectors, labels).predict_proba(vectors)
    assert_allclose(
        softmax(scores_of("gaussian", {"smoothing": 0}, vectors, labels, vectors), axis=1), theirs, atol=1e-6
    )


def test_plda_equals_the_ratio_of_joint_gaussians():
    (vectors, labels), test = blobs(12, 4), blobs(1, 4, seed=1)[0]
    means = np.array([vectors[labels == label].mean(0) for label in range(3)])
    between, within = np.cov(means.T, bias=True), np.cov((vectors - means[labels]).T, bias=True)

    def one_class(rows):
        covariance = np.kron(np.ones((len(rows),) * 2), between) + np.kron(np.eye(len(rows)), within)
        return multivariate_normal(np.tile(means.mean(0), len(rows)), covariance).logpdf(rows.ravel())

    direct = [
        one_class(np.vstack([own := vectors[labels == label], test])) - one_class(own) - one_class(test)
        for label in range(3)
    ]
    assert_allclose(scores_of("plda", {"smoothing": 0}, vectors, labels, test)[0], direct, atol=1e-5)


@pytest.mark.parametrize(("width", "limit"), [(5, 6000), (200, 6000), (200, 10)], ids=["primal", "dual", "iterative"])
def test_ridge_equals_scikit_learn(width, limit, monkeypatch):
    monkeypatch.setattr("emofactor.models.ridge.MAX_DIRECT", limit)
    monkeypatch.setattr("emofactor.models.ridge.SKETCH_RANK", 20)
    vectors, labels = blobs(width=width)
    vectors, labels = vectors[(kept := (labels > 0) | (np.arange(90) < 30))], labels[kept]
    weights = len(labels) / 3 / np.bincount(labels)[labels]
    length = np.mean(weights * np.square(vectors - np.average(vectors, 0, weights)).sum(1))
    theirs = (
        RidgeClassifier(alpha=0.3 * length, class_weight="balanced").fit(vectors, labels).decision_function(vectors)
    )
    assert_allclose(2 * scores_of("ridge", {"penalty": 0.3}, vectors, labels, vectors) - 1, theirs, atol=2e-3)


@pytest.mark.parametrize("width", [20, 300])
def test_folds_solved_from_one_gram_matrix_equal_fits_on_their_own_rows(width):
    vectors, labels = blobs(width=width)
    shared, backend = ridge.Shared(np.float32(vectors - vectors.mean(axis=0))), settings.load().backends["ridge"]
    for rows in (np.arange(90), np.arange(7, 80), np.random.default_rng(0).permutation(90)[:31]):
        ours = backend.fit(ridge.Subset(shared, rows), Examples(labels[rows]), 0)
        alone = backend.fit(shared.vectors[rows].astype(float), Examples(labels[rows]), 0)
        assert_allclose(ours.score(shared.vectors), alone.score(shared.vectors), atol=1e-4)
    assert ("gram" in vars(shared)) == (width > 90)


def test_svm_decides_like_libsvm():
    (vectors, labels), test = blobs(300), blobs(500, seed=1)[0]
    ours = scores_of("svm", {"cost": 0.1}, vectors, labels, test).argmax(1)
    assert (ours == SVC(kernel="linear", C=0.1).fit(vectors, labels).predict(test)).mean() > 0.97


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs("torch")] * (name == "cnn")) for name in WITHIN_A_CORPUS]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_back_end_learns_from_fewer_recordings_than_dimensions(name, classes):
    (vectors, labels), (test, truth) = blobs(40, 101, classes, gap=2), blobs(100, 101, classes, seed=1, gap=2)
    scorer = BACKENDS[name].fit(vectors, Examples(labels), 0)
    scores = scorer.score(test)
    assert_allclose(from_tree(BACKENDS[name].scorer, to_tree(scorer)).score(test), scores)
    assert np.isfinite(scores).all()
    assert (scores.argmax(1) == truth).mean() > 0.9


@pytest.mark.parametrize("name", ["gb", "plda", "ridge", "crf", "svm", "elm20"])
@pytest.mark.parametrize("vectors", [np.ones((4, 6)), blobs(4, 6)[0]], ids=["identical", "distinct"])
def test_one_recording_in_a_class_gives_finite_scores(name, vectors):
    assert np.isfinite(BACKENDS[name].fit(vectors, Examples(np.array([0, 0, 1, 2])), 0).score(vectors)).all()


def test_selection_keeps_the_telling_columns_and_survives_constant_ones():
    vectors, labels = blobs(150, 60, gap=0)
    vectors[:, [7, 30]] += 2 * np.eye(3)[labels, :2]
    vectors[:, 0] = 5
    assert scaling.fit_scaling(vectors, labels, "standard", 2).columns.tolist() == [7, 30]


def test_an_error_of_the_first_level_counts():
    """The two languages have opposite emotion models, so the wrong language gives the wrong emotion."""
    points = np.array([[-5, -1], [-5, 1], [5, -1], [5, 1]]).repeat(10, 0) + 0.1 * blobs(40, 2)[0]
    config = settings.load().classifier_of("ef-gb")
    known = TrainingSet(
        labels=np.repeat(["sad", "happy", "happy", "sad"], 10).tolist(), languages=["de"] * 20 + ["en"] * 20
    )
    system = System.fit(config, TrainingVectors("points", 40, 2, lambda rows: [points[rows]]), known, 0, Cache())
    scores = system.score([np.array([[-5.0, 1], [5, 1]])])
    assert [scores.classes[best] for best in scores.raw.argmax(1)] == ["happy", "sad"]
    assert scores.languages == ["de", "en"]


def test_calibration_recovers_a_known_scale():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((20_000, 4))
    labels = (3 * scores + rng.gumbel(size=scores.shape)).argmax(1)
    assert calibration.fit_scale(scores, labels) == pytest.approx(3, rel=0.03)


def test_enrolment_scores_all_and_uses_three_other_neutral_recordings_of_the_speaker():
    speakers, neutral = [0] * 12 + [1] * 9, [row % 2 == 0 for row in range(21)]
    found = speaker_norm.references(speakers, neutral)
    assert sorted(row for reference in found for row in reference.members) == list(range(21))
    for reference in found:
        assert len(reference.known) == 3
        assert all(neutral[row] and row not in reference.members for row in reference.known)
        assert len({speakers[row] for row in reference.known + reference.members}) == 1

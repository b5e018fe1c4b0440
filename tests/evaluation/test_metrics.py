import numpy as np
import pytest
from scipy.stats import binom
from sklearn import metrics as theirs
from sklearn.dummy import DummyClassifier

from emofactor.evaluation import groups, metrics, splits
from emofactor.evaluation.trials import Trials


def test_eer_of_a_worked_case():
    """Targets 0.9 0.8 0.6 0.3, impostors 0.1 0.2 0.4 0.7: at 0.5, one of four is missed and one of four let in."""
    scores = np.array([[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.7, 0.3]])
    assert metrics.equal_error_rate(*metrics.detection_errors(scores, np.array([0, 0, 1, 1]))) == pytest.approx(25)


@pytest.mark.parametrize(("scores", "eer"), [(np.eye(3), 0), (np.zeros((3, 3)), 50), (-np.eye(3), 100)])
def test_eer_at_the_extremes(scores, eer):
    assert metrics.equal_error_rate(*metrics.detection_errors(scores, np.arange(3))) == pytest.approx(eer)


def test_figures_equal_scikit_learn():
    rng = np.random.default_rng(0)
    reference, probabilities = rng.choice(4, 300, p=[0.6, 0.2, 0.1, 0.1]), rng.dirichlet(np.ones(4), 300)
    predicted = probabilities.argmax(1)
    confusion = metrics.confusions(reference, predicted, rng.integers(5, size=300), 4).sum(0)
    assert metrics.accuracy(confusion) == pytest.approx(100 * theirs.accuracy_score(reference, predicted))
    assert metrics.mean_recall(confusion) == pytest.approx(100 * theirs.balanced_accuracy_score(reference, predicted))
    assert metrics.log_loss(np.log(probabilities), reference) == pytest.approx(
        theirs.log_loss(reference, probabilities)
    )


def confusion_of(reference, predicted, classes):
    return metrics.confusions(reference, predicted, np.zeros_like(reference), classes)[0]


def figures(confusion):
    return [f(confusion) for f in (metrics.accuracy, metrics.macro_precision, metrics.mean_recall, metrics.macro_f1)]


def their_figures(reference, predicted):
    macro = theirs.precision_recall_fscore_support(
        reference, predicted, labels=np.unique(reference), average="macro", zero_division=0
    )
    return 100 * np.array([theirs.accuracy_score(reference, predicted), *macro[:3]])


@pytest.mark.parametrize(("spoken", "answered"), [(5, 5), (5, 3), (3, 5)])
def test_macro_figures_equal_scikit_learn_when_a_class_is_missing_on_either_side(spoken, answered):
    rng = np.random.default_rng(0)
    reference = np.minimum(rng.geometric(0.4, 200), spoken) - 1
    predicted = np.where(rng.random(200) < 0.6, reference, rng.integers(5, size=200)) % answered
    assert figures(confusion_of(reference, predicted, 5)) == pytest.approx(their_figures(reference, predicted))


def test_chance_equals_a_dummy_classifier():
    reference = np.random.default_rng(0).choice(4, 100_000, p=[0.2, 0.6, 0.1, 0.1])
    guessed = DummyClassifier(strategy="uniform", random_state=0).fit(reference, reference).predict(reference)
    ours = figures(metrics.chance(confusion_of(reference, reference, 4)))
    assert ours == pytest.approx(their_figures(reference, guessed), abs=0.5)


def test_asking_again_about_the_same_recordings_does_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    reference, first, second, speakers = rng.integers(3, size=(4, 60))
    once, rival = (Trials(reference, answers, speakers, np.arange(60), 3) for answers in (first, second))
    again = np.tile(np.arange(60), 40)
    for name in ("interval", "uar_interval"):
        assert once.where(again).figures[name] == pytest.approx(once.figures[name])
    assert once.where(again).minus(rival.where(again))[1] == pytest.approx(once.minus(rival)[1])


def test_a_split_reaches_a_figure_that_the_paper_rounded_up():
    assert splits.reaching(np.array([91.25, 90.0, 92.5]), 91.3, 80)["reached"] == 2
    assert [splits.reaching(np.full(5, figure), 95, 80)["estimate"] for figure in (90.0, 95.0)] == [0, 100]


@pytest.mark.parametrize("paper", [80, 83.9, 85, 90, 95])
def test_the_estimated_share_of_splits_is_near_the_binomial_one(paper):
    drawn = 100 * np.random.default_rng(0).binomial(80, 0.83, (200, 40)) / 80
    estimate = np.mean([splits.reaching(figures, paper, 80)["estimate"] for figures in drawn])
    assert estimate == pytest.approx(100 * binom.sf(np.ceil(0.8 * paper) - 1, 80, 0.83), abs=2)  # a binomial is skewed


@pytest.mark.parametrize(
    ("cells", "sizes"),
    [
        (["F", "m", "f", "M", "", "F"], {"F": 3, "m": 2, "(not given)": 1}),
        (["2", "10", "2,0", "10.0"], {"2": 2, "10": 2}),
        ([str(n) for n in range(1, 9)] * 2, {str(n): 2 for n in range(1, 9)}),
        ([*map(str, range(20, 28)), "90+"] * 2, {"20 to 21": 4, "22 to 23": 4, "24 to 25": 4, "26 to 27": 4, "90+": 2}),
        (["60"] * 40 + [str(n) for n in range(20, 26)], {"20 to 25": 6, "60": 40}),
        (["20"] * 40 + [str(n) for n in range(30, 36)], {"20": 40, "30 to 35": 6}),
        ([str(n) for n in range(100, 200)], {}),
        ([f"sentence {n}" for n in range(30)] * 3, {}),
    ],
)
def test_a_column_falls_into_a_few_groups(cells, sizes):
    found = groups.of_cells(cells)
    assert [(name, members.sum()) for name, members in found.items()] == list(sizes.items())


def test_concordance_is_pearson_times_lins_bias_factor():
    rng = np.random.default_rng(0)
    reference = rng.normal(3, 1, (200, 2))
    predicted = reference * [0.5, -1] + rng.normal(1, 0.5, (200, 2))
    for x, y, ours in zip(reference.T, predicted.T, metrics.concordance(reference, predicted), strict=True):
        scale, shift = x.std() / y.std(), (x.mean() - y.mean()) / np.sqrt(x.std() * y.std())
        assert ours == pytest.approx(np.corrcoef(x, y)[0, 1] * 2 / (scale + 1 / scale + shift**2))


@pytest.mark.parametrize(
    ("reference", "predicted", "expected"),
    [([1, 2, 3], [1, 2, 3], 1), ([1, 2, 3], [3, 2, 1], -1), ([1, 2, 3], [2, 2, 2], 0), ([0.1] * 3, [0.1] * 3, 0)],
)
def test_concordance_at_the_extremes(reference, predicted, expected):
    assert metrics.concordance(reference, predicted) == pytest.approx(expected)


def test_the_auc_counts_ties_as_scikit_learn_does():
    from sklearn.metrics import roc_auc_score

    rng = np.random.default_rng(0)
    is_target = rng.random(200) < 0.3
    scores = rng.integers(5, size=200) + is_target
    expected = 100 * roc_auc_score(is_target, scores)
    assert metrics.auc(scores[is_target], scores[~is_target]) == pytest.approx(expected)

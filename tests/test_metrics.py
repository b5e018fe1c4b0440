import numpy as np
import pytest
from sklearn import metrics as theirs

from emofactor.evaluation import metrics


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


def test_intervals_resample_speakers_not_recordings():
    """Ten speakers, half always right and half always wrong: Binomial(10, 0.5), however many recordings there are."""
    speakers = np.arange(10).repeat(1000)
    by_speaker = metrics.confusions(np.zeros(10_000, int), speakers % 2, speakers, 2)
    assert metrics.interval(metrics.accuracy(metrics.resampled(by_speaker, 0))) == [20, 80]

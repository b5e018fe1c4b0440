import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from emofactor.evaluation import suspects


def test_changed_labels_come_first_with_their_true_class():
    rng = np.random.default_rng(0)
    true = rng.integers(5, size=600)
    vectors, labels = 4 * np.eye(5)[true] + rng.normal(size=(600, 5)), true.copy()
    labels[:30] = (true[:30] + rng.integers(1, 5, 30)) % 5
    found = suspects.ranked(
        cross_val_predict(LogisticRegression(), vectors, labels, method="predict_log_proba"), labels
    )
    assert set(range(30)) <= set(found.rows[:60])
    changed = found.rows < 30
    assert (found.suggested[changed] == true[found.rows[changed]]).mean() >= 0.9


def test_an_unclear_recording_follows_a_contradicted_one_and_an_unlearnt_label_comes_last():
    scores = np.array([[-np.inf, 0, 1], [0, 0.1, 0], [3, 0, 1], [0, -9, 0.5]])
    found = suspects.ranked(log_softmax(scores, axis=1), np.zeros(4, int))
    assert (found.rows.tolist(), found.suggested.tolist()) == ([3, 1, 2, 0], [2, 1, 2, 2])
    np.testing.assert_allclose(found.log_odds, [0.5, 0.1, -2, np.nan])

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from emofactor.evaluation import intervals

CLASS_SHARES, CLASS_EASE = np.array([0.5, 0.25, 0.17, 0.08]), np.array([0.5, 0, 0, -0.8])


def true_recalls(log_odds, spread):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return 100 * expit(log_odds + CLASS_EASE[:, None] + spread * nodes) @ weights / weights.sum()


def simulated(count, spread, log_odds, unequal, trials=200):
    """Intervals and truths of accuracy, mean recall, and their gains over a weaker system that errs partly alike."""
    rng, found, truths = np.random.default_rng(0), [], []
    recalls = true_recalls(log_odds, spread)
    gains = recalls - true_recalls(log_odds - 0.4, np.hypot(spread, spread / 2))
    for _ in range(trials):
        speakers = np.arange(count).repeat(2 + rng.lognormal(3.5, 0.8, count).astype(int) if unequal else 32)
        classes, effects = rng.choice(4, len(speakers), p=CLASS_SHARES), spread * rng.normal(size=(2, count))
        ease, (luck, own_luck, alike) = log_odds + CLASS_EASE[classes], rng.random((3, len(speakers)))
        first = luck < expit(ease + effects[0, speakers])
        second = np.where(alike < 0.6, luck, own_luck) < expit(ease - 0.4 + (effects[0] + effects[1] / 2)[speakers])
        found.append(
            [intervals.of_share(first, speakers, by) for by in (None, classes)]
            + [intervals.of_difference(first, second, speakers, by) for by in (None, classes)]
        )
        met = np.unique(classes)
        truths.append([CLASS_SHARES @ recalls, recalls[met].mean(), CLASS_SHARES @ gains, gains[met].mean()])
    return np.array(found), np.array(truths)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 10, 30])
def test_intervals_cover_the_truth(count):
    for case in product([0, 0.5, 1.2], [0, 3.8], [False, True]):
        found, truths = simulated(count, *case)
        assert ((found[..., 0] <= truths) & (truths <= found[..., 1])).mean(axis=0).min() >= 0.9, case


def test_many_speakers_give_the_t_interval_of_their_accuracies():
    rng, speakers = np.random.default_rng(0), np.arange(40).repeat(50)
    first, second = rng.random((2, 2000)) < expit(rng.normal(0.5, 0.8, (2, 40)))[:, speakers]
    own, other = (100 * correct.reshape(40, 50).mean(axis=1) for correct in (first, second))
    assert intervals.of_share(first, speakers) == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval(), abs=1)
    assert intervals.of_difference(first, second, speakers) == pytest.approx(
        stats.ttest_rel(own, other).confidence_interval(), abs=1
    )


def test_one_recording_a_speaker_gives_wilsons_interval():
    expected = 100 * np.array(stats.binomtest(180, 200).proportion_ci(method="wilson"))
    assert intervals.of_share(np.arange(200) < 180, np.arange(200)) == pytest.approx(expected.tolist(), abs=0.2)


@pytest.mark.parametrize(("count", "each", "right"), [(1, 1, 1), (1, 64, 24), (2, 32, 12), (2, 32, 32), (30, 9, 0)])
def test_speakers_who_score_alike_give_neither_a_point_nor_the_whole_range(count, each, right):
    speakers, correct = np.arange(count).repeat(each), np.tile(np.arange(each) < right, count)
    low, high = intervals.of_share(correct, speakers)
    assert low <= 100 * right / each <= high
    assert 1 < high - low < (80 if each > 1 else 100)
    low, high = intervals.of_difference(correct, correct, speakers)
    assert low == -high < -0.5


@pytest.mark.parametrize("count", [1, 2, 4, 8, 64])
@pytest.mark.parametrize(("gained", "significant"), [(3, False), (40, True)])
def test_three_clips_in_64_are_no_gain_but_forty_are(count, gained, significant):
    low, _ = intervals.of_difference(np.arange(64) < gained, np.zeros(64, bool), np.arange(64) % count)
    assert (low > 0) == significant


def test_a_rare_class_widens_mean_recall():
    classes, speakers = np.array(["rare"] * 4 + ["common"] * 396), np.arange(400) % 20
    correct = np.arange(400) > 1
    assert np.ptp(intervals.of_share(correct, speakers)) < 5
    assert np.ptp(intervals.of_share(correct, speakers, classes)) > 35

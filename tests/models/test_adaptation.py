"""Adaptation, on a model that knows the true class means but not the offset of the user's recordings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from emofactor.models import adaptation, variety
from emofactor.util.errors import UserError

NAMES = np.array(["angry", "happy", "neutral", "sad", "bored"])
KNOWN = NAMES[:4].tolist()
EFFECTS = np.random.default_rng(0).normal(0, 0.35, (5, 60))
OFFSET = 0.8 * (EFFECTS[3] - EFFECTS[2])  # everyone sounds sad


def recordings(seed, counts, offset=OFFSET):
    labels = np.repeat(range(len(counts)), counts)
    vectors = EFFECTS[labels] + offset + np.random.default_rng(seed + 1).normal(size=(len(labels), 60))
    scores = vectors @ EFFECTS[:4].T - np.square(EFFECTS[:4]).sum(axis=1) / 2
    return scores, vectors.astype(np.float32), NAMES[labels]


def with_labels(scores, vectors, labels, speakers=None, is_new=None):
    is_new = np.ones(len(scores), bool) if is_new is None else is_new
    return adaptation.with_labels(
        adaptation.Labelled(scores, vectors, labels, speakers, lambda own: own.argmax(1), is_new), KNOWN
    )


def recalls(correction, scores, vectors, labels):
    found = (
        NAMES[scores.argmax(1)]
        if correction is None
        else np.array(correction.classes)[correction.apply(scores, vectors).argmax(1)]
    )
    return {name: (found[labels == name] == name).mean() for name in set(labels)}


def mean_recall(correction, test):
    return np.mean(list(recalls(correction, *test).values()))


def test_the_folds_are_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    vectors, targets, classes = rng.normal(3, 1, (20, 30)), rng.normal(size=(20, 3)), np.repeat([0, 1], [4, 16])
    regression = adaptation._Regression(vectors, 0.3, classes)
    ridge, shares = Ridge(0.3 * vectors.var(axis=0).sum()), np.where(classes, 0.625, 2.5)
    assert_allclose(
        regression.fit(targets).score(vectors), ridge.fit(vectors, targets, shares).predict(vectors), atol=1e-4
    )
    other_half = ridge.fit(vectors[1::2], targets[1::2], shares[1::2]).predict(vectors[::2])
    assert_allclose(regression.held_out(targets, np.arange(20) % 2)[::2], other_half, atol=1e-4)


def test_a_few_labels_correct_the_model_and_add_a_class():
    scores, vectors, labels = recordings(0, [6] * 5)
    correction, trial = with_labels(scores, vectors, labels, [str(row % 3) for row in range(30)])
    test = recordings(1, [300] * 5)
    assert (correction.classes, trial.by_speaker, trial.accepted) == (NAMES.tolist(), True, True)
    assert recalls(correction, *test)["bored"] > 2 / len(NAMES)  # twice chance
    assert mean_recall(correction, test) > mean_recall(None, test) + 0.2
    assert trial.after == pytest.approx(mean_recall(correction, test), abs=0.15)


def test_the_trial_does_not_reward_learning_the_labels_by_heart():
    scores, vectors, labels = recordings(0, [10] * 4)
    shuffled = np.random.default_rng(0).permutation(labels)
    _, trial = with_labels(scores, vectors, shuffled, ["one speaker"] * 40)
    assert not trial.by_speaker
    assert trial.after < 0.45


def test_labels_that_make_it_worse_fail_the_trial():
    """Each speaker's vectors point the other way, so what is learnt from one misleads on the other."""
    labels, speakers = ["angry", "sad"] * 4, ["a"] * 4 + ["b"] * 4
    scores = np.array([[1.01, -1, -1, 1], [1, -1, -1, 1.01]] * 4)
    vectors = np.array([[1.0], [-1]] * 2 + [[-1], [1]] * 2, np.float32)
    _, trial = with_labels(scores, vectors, labels, speakers)
    assert (trial.before, trial.after, trial.accepted) == (1, 0, False)


def test_only_new_recordings_measure_it():
    scores, vectors, labels = recordings(0, [10] * 4)
    is_new = np.arange(40) % 2 == 0
    scores[~is_new] = 9 * (labels[~is_new, None] == KNOWN)  # it knows these by heart
    _, trial = with_labels(scores, vectors, labels, is_new=is_new)
    assert trial.before == pytest.approx(mean_recall(None, (scores[is_new], None, labels[is_new])))


def test_one_wrong_new_recording_does_not_flatten_the_model():
    scores, vectors, labels = recordings(0, [10] * 4, offset=0)
    labels[-1] = "angry"
    correction, _ = with_labels(scores, vectors, labels, is_new=np.arange(40) == 39)
    test = recordings(1, [100] * 4, offset=0)
    assert correction.apply(*test[:2]).std(axis=1).mean() > 0.3 * test[0].std(axis=1).mean()


def test_false_alarms_alone_make_fewer_and_leave_other_emotions():
    scores, vectors, labels = recordings(0, [0, 0, 60])
    alarms = scores.argmax(axis=1) != 2
    correction, trial = with_labels(scores[alarms], vectors[alarms], labels[alarms])
    test = recordings(1, [300] * 4)
    before, after = recalls(None, *test), recalls(correction, *test)
    assert trial.before == 0 and trial.after > 0.2
    assert after["neutral"] > before["neutral"] + 0.2
    assert mean_recall(correction, test) > mean_recall(None, test)


def test_what_cannot_be_adapted_on_is_refused():
    scores, vectors, labels = recordings(0, [5, 5, 5, 5, 1])
    with pytest.raises(UserError, match=r"new emotion needs 2 .* 'bored'"):
        with_labels(scores, vectors, labels)
    with pytest.raises(UserError, match="the only label is 'bored'"):
        with_labels(scores[:5], vectors[:5], ["bored"] * 5)


def test_suggestions_reach_the_rare_emotions_and_repeat_no_recording():
    scores, _, labels = recordings(0, [5, 5, 185, 5], offset=0)
    rows = adaptation.suggest(scores, 20)
    assert len(set(rows)) == 20
    assert set(labels[rows]) == set(KNOWN)
    assert sorted(adaptation.suggest(np.tile(scores[:3], (2, 1)), 10)) == [0, 1, 2]


def test_one_voice_is_refused_however_noisy_and_many_are_not():
    rng = np.random.default_rng(0)
    basis = rng.normal(0, 0.15, (4, 200))

    def spoken(speakers, noise=1.0):
        return rng.normal(size=(max(speakers) + 1, 4))[speakers] @ basis + rng.normal(0, noise, (len(speakers), 200))

    training = np.arange(3000) % 100
    test = variety.fit_variety(spoken(training), training.astype(str))
    assert not test.is_one_speaker(spoken(np.arange(60) % 30))
    assert all(test.is_one_speaker(spoken([0] * 60, noise)) for noise in (0.0, 1.0, 2.5))

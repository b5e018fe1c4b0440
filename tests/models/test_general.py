"""The general model, on vectors drawn from a known model: class + corpus + speaker + noise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from emofactor.models import corpus_ridge
from emofactor.models.examples import NO_LABEL, Examples, Origins
from emofactor.util.errors import UserError

CLASSES = np.array(["angry", "happy", "neutral", "sad"])
WIDTH = 40
EFFECTS = np.random.default_rng(0).normal(0, 0.35, (4, WIDTH))
TALK = np.random.default_rng(1).normal(0, 1.5, WIDTH) + EFFECTS[3] - EFFECTS[2]  # a style that sounds sad


def corpus(seed, classes=(0, 1, 2, 3), offset=0.0, speakers=12, takes=8):
    rng = np.random.default_rng(seed + 10)
    speaker, label = (grid.ravel() for grid in np.meshgrid(range(speakers), np.repeat(classes, takes)))
    vectors = EFFECTS[label] + offset + rng.normal(0, 0.3, (speakers, WIDTH))[speaker]
    return (vectors + rng.normal(size=vectors.shape)).astype(np.float32), CLASSES[label], speaker.astype(str)


def fit(*corpora, votes=None, columns=None, conversation=""):
    vectors, emotions, speakers = map(np.concatenate, zip(*corpora, strict=True))
    names = np.repeat([f"c{index}" for index in range(len(corpora))], [len(one[0]) for one in corpora])

    def numbers(labels):
        return np.where(labels == "", NO_LABEL, np.searchsorted(CLASSES, labels))

    origins = Origins(
        corpora=np.where(names == conversation, corpus_ridge.CONVERSATION, names),
        speakers=np.char.add(names, speakers),
        recordings=np.arange(len(names)),
        conditions=np.full(len(names), "clean"),
        votes=numbers(emotions if votes is None else votes),
        columns=np.arange(WIDTH) if columns is None else columns,
    )
    return corpus_ridge.fit(vectors, Examples(numbers(emotions), neutral=2, origins=origins))


def predicted(model, vectors):
    return CLASSES[model.score(vectors).argmax(axis=1)]


def test_a_studio_is_not_learnt_as_the_emotion_that_only_it_holds():
    studio = np.random.default_rng(2).normal(0, 2, WIDTH)
    model = fit(corpus(0, (0, 1, 2, 3), studio), corpus(1, (0, 1, 2), -studio))
    vectors, emotions, _ = corpus(2)
    best = CLASSES[np.square(vectors[:, None] - EFFECTS).sum(axis=2).argmin(axis=1)]
    assert (predicted(model, vectors) == emotions).mean() > (best == emotions).mean() - 0.05
    moved = fit(corpus(0, (0, 1, 2, 3)), corpus(1, (0, 1, 2)))
    assert (predicted(model, vectors) == predicted(moved, vectors)).mean() > 0.97


def test_the_probabilities_hold_on_a_new_corpus():
    model, (vectors, emotions, _) = fit(corpus(0), corpus(1), corpus(2)), corpus(3, speakers=40)
    confidence = softmax(model.score(vectors), axis=1).max(axis=1)
    assert confidence.mean() == pytest.approx((predicted(model, vectors) == emotions).mean(), abs=0.04)


def test_conversation_gets_its_own_baseline_and_acted_speech_keeps_its_labels():
    vectors, emotions, speakers = corpus(2, (2,), TALK)
    plain, model = (
        fit(corpus(0), corpus(1)),
        fit(corpus(0), corpus(1), (vectors, np.full(len(emotions), ""), speakers), conversation="c2"),
    )
    calm, angry, acted = corpus(3, (2,), TALK)[0], corpus(4, (0,), TALK)[0], corpus(5)[0]
    assert (predicted(plain, calm) == "neutral").mean() < 0.4
    assert (predicted(model, calm) == "neutral").mean() > 0.7
    assert (predicted(model, angry) == "angry").mean() > 0.6
    assert (predicted(model, acted) == predicted(plain, acted)).mean() > 0.99


def test_read_speech_moves_every_score_by_a_share_of_its_baseline():
    vectors, emotions, speakers = corpus(2, (3,))  # it sounds sad
    plain, model = fit(corpus(0), corpus(1)), fit(corpus(0), corpus(1), (vectors, np.full(len(emotions), ""), speakers))
    change = model.score(corpus(3)[0]) - plain.score(corpus(3)[0])
    assert_allclose(change.std(axis=0), 0, atol=1e-5)
    assert CLASSES[[change[0].argmin(), change[0].argmax()]].tolist() == ["sad", "neutral"]


def test_votes_move_the_targets_and_other_columns_are_ignored():
    corpora, columns = (corpus(0), corpus(1)), np.flatnonzero(np.arange(WIDTH) // 10 % 2 == 0)
    votes = np.where(np.concatenate([one[1] for one in corpora]) == "sad", "neutral", "")
    sad = corpus(2, (3,))[0]
    plain, voted = fit(*corpora, columns=columns), fit(*corpora, votes=votes, columns=columns)
    leads = [np.diff(model.score(sad).mean(axis=0))[2] for model in (plain, voted)]  # sad over neutral
    assert leads[1] < 0.5 * leads[0]
    changed = sad + np.repeat([0, 9, 0, 9], 10)
    assert_allclose(plain.score(changed), plain.score(sad), atol=1e-5)


def test_one_corpus_is_refused():
    with pytest.raises(UserError, match="two or more labelled corpora"):
        fit(corpus(0))

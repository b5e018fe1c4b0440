"""The general model, on vectors drawn from a known model: class + corpus + speaker + noise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from emofactor.models import corpus_ridge
from emofactor.models.examples import NO_LABEL, Examples, Origins
from emofactor.models.kinds_of_sound import conversation_prior
from emofactor.models.nuisance import Nuisance, solve_despite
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


def fit(*corpora, votes=None, columns=None, names=(), copies=None, speaker=0.0, phone=0.0):
    """`names` are those of the last corpora. `copies` changes the vectors of the first corpus into their copies."""
    names = [f"c{index}" for index in range(len(corpora) - len(names))] + list(names)
    recordings = [
        np.char.add(name, np.arange(len(one[0])).astype(str)) for name, one in zip(names, corpora, strict=True)
    ]
    conditions = ["clean"] * len(corpora)
    if copies:
        corpora = [*corpora, (copies(corpora[0][0]), *corpora[0][1:])]
        names, recordings, conditions = [*names, names[0]], [*recordings, recordings[0]], [*conditions, "phone"]
    vectors, emotions, speakers = map(np.concatenate, zip(*corpora, strict=True))
    sizes = [len(one[0]) for one in corpora]

    def numbers(labels):
        return np.where(labels == "", NO_LABEL, np.searchsorted(CLASSES, labels))

    origins = Origins(
        corpora=np.repeat(names, sizes),
        speakers=np.char.add(np.repeat(names, sizes), speakers),
        recordings=np.concatenate(recordings),
        conditions=np.repeat(conditions, sizes),
        votes=numbers(emotions if votes is None else votes),
        columns=np.arange(WIDTH) if columns is None else columns,
    )
    penalties = corpus_ridge.Penalties(ridge=1e-3, speaker=speaker, style=0.0, copies={"phone": phone})
    return corpus_ridge.fit(vectors, Examples(numbers(emotions), neutral=2, origins=origins), penalties)


def unlabelled(vectors, emotions, speakers):
    return vectors, np.full(len(emotions), ""), speakers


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


def test_the_probabilities_leave_room_for_a_new_corpus_to_differ():
    model, (vectors, emotions, _) = fit(corpus(0), corpus(1), corpus(2)), corpus(3, speakers=40)
    confidence = softmax(model.score(vectors), axis=1).max(axis=1).mean()
    assert confidence < (predicted(model, vectors) == emotions).mean() < confidence + 0.2


def test_a_nuisance_is_its_covariance_in_the_normal_equations():
    rng = np.random.default_rng(0)
    vectors, targets, weights = rng.normal(1, 1, (50, 6)), rng.normal(size=(50, 2)), rng.dirichlet(np.ones(50))
    differences = np.repeat(rng.normal(2, 1, (10, 6)), 2, axis=0)
    centred = vectors - weights @ vectors
    gram = centred.T * weights @ centred + 0.05 * differences.T @ differences + 0.01 * 6 * np.eye(6)
    found = solve_despite(vectors, targets, weights, [Nuisance(differences, np.full(20, 0.05))], penalty=0.01)
    assert_allclose(found.weights, np.linalg.solve(gram, centred.T * weights @ targets), atol=1e-5)
    assert_allclose(weights @ found.score(vectors), weights @ targets, atol=1e-5)


def test_copies_teach_it_to_ignore_a_line():
    line = (EFFECTS[3] - EFFECTS[2] + np.random.default_rng(3).normal(0, 0.5, WIDTH)).astype(
        np.float32
    )  # it sounds sad
    vectors = corpus(2)[0]
    plain, taught = (fit(corpus(0), corpus(1), copies=lambda clean: clean + line, phone=weight) for weight in (0, 2))
    assert (predicted(plain, vectors + line) == predicted(plain, vectors)).mean() < 0.7
    assert (predicted(taught, vectors + line) == predicted(taught, vectors)).mean() > 0.95


def test_conversation_gets_its_own_source_factor_and_acted_speech_keeps_its_labels():
    plain = fit(corpus(0), corpus(1))
    model = fit(corpus(0), corpus(1), unlabelled(*corpus(2, (2,), TALK)), names=[corpus_ridge.CONVERSATION])

    def decided(vectors):
        prior = conversation_prior(model.style.score(model.inputs(vectors))[:, 0])
        return CLASSES[model.factors.alone(model.score(vectors), conversation=prior).argmax(axis=1)]

    calm, angry, acted = corpus(3, (2,), TALK)[0], corpus(4, (0,), TALK)[0], corpus(5)[0]
    assert (predicted(plain, calm) == "neutral").mean() < 0.4
    assert (decided(calm) == "neutral").mean() > 0.7
    assert (decided(angry) == "angry").mean() > 0.3 > 5 * (decided(calm) == "angry").mean()
    assert (decided(acted) == predicted(plain, acted)).mean() > 0.98


def test_other_sounds_teach_it_what_speech_is_and_change_no_score():
    plain = fit(corpus(0), corpus(1))
    model = fit(corpus(0), corpus(1), unlabelled(*corpus(2, (2,), TALK)), names=[corpus_ridge.SOUNDS])
    speech, sounds = corpus(3)[0], corpus(4, (2,), TALK)[0]
    assert [model.speechness.score(model.inputs(own)).mean() for own in (speech, sounds)] == pytest.approx(
        [1, 0], abs=0.1
    )
    assert_allclose(model.score(speech), plain.score(speech), atol=1e-4)


def test_votes_move_the_targets_and_other_columns_are_ignored():
    corpora, columns = (corpus(0), corpus(1)), np.flatnonzero(np.arange(WIDTH) // 10 % 2 == 0)
    vectors, emotions, _ = map(np.concatenate, zip(*corpora, strict=True))
    votes = np.where((emotions == "sad") & (vectors[:, 0] > EFFECTS[3, 0]), "neutral", "")  # column 0 makes it mild
    sad = corpus(2, (3,))[0]
    plain, voted = fit(*corpora, columns=columns), fit(*corpora, votes=votes, columns=columns)
    leads = [model.weights[0, 3] - model.weights[0, 2] for model in (plain, voted)]  # sad over neutral
    assert leads[1] < leads[0] - 0.05
    changed = sad + np.repeat([0, 9, 0, 9], 10)
    assert_allclose(plain.score(changed), plain.score(sad), atol=1e-5)


def test_one_corpus_is_refused():
    with pytest.raises(UserError, match="two or more labelled corpora"):
        fit(corpus(0))

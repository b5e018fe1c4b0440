import numpy as np
import pytest
from scipy.special import log_softmax

from emofactor.models import familiarity
from emofactor.store import archive
from emofactor.util.records import from_tree, to_tree


class Corpus:
    """Class means, speaker offsets and the rest of the variation, in a few directions of their own; then noise."""

    def __init__(self, width, seed=0):
        self.rng, self.width = np.random.default_rng(seed), width
        self.directions = self.rng.normal(size=(12, width)) / np.sqrt(12)
        self.means = self.rng.normal(size=(4, 12))
        self.units = self.rng.lognormal(0, 2, width)

    def draw(self, count, each, shift=0.0, noise=0.5):
        """`shift` moves every column by about that many standard deviations, as another studio would."""
        speakers, labels = np.arange(count).repeat(each), self.rng.integers(4, size=count * each)
        factors = self.means[labels] + 0.5 * self.rng.normal(size=(count, 12))[speakers]
        vectors = (factors + 0.5 * self.rng.normal(size=factors.shape)) @ self.directions
        vectors += noise * self.rng.normal(size=vectors.shape) + 1.3 * shift * self.rng.choice([-1, 1], self.width)
        return (vectors * self.units).astype(np.float32), speakers, labels


def weights(model, *parts):
    return model.of(list(parts)) if model else np.ones(len(parts[0]))


@pytest.mark.parametrize(("width", "shift"), [(6, 5), (100, 1.5), (3000, 1.5)])
@pytest.mark.parametrize(("count", "each"), [(2, 30), (10, 40), (150, 1)])
def test_new_speakers_keep_their_weight_and_another_studio_loses_it(width, shift, count, each):
    corpus = Corpus(width)
    vectors, speakers, _ = corpus.draw(count, each)
    model = familiarity.fit_familiarity([vectors], speakers)
    near, far = weights(model, corpus.draw(100, 2)[0]), weights(model, corpus.draw(100, 2, shift)[0])
    assert near.mean() > 0.9
    assert np.median(far) < 0.4
    assert 0 < far.min() <= near.max() <= 1


def test_the_weight_falls_with_the_distance():
    corpus = Corpus(100)
    vectors, speakers, _ = corpus.draw(10, 40)
    model = familiarity.fit_familiarity([vectors], speakers)
    means = [weights(model, corpus.draw(200, 1, shift)[0]).mean() for shift in (0, 0.2, 0.4, 1)]
    assert (np.diff(means) < 0).all()
    assert weights(model, 1e30 * vectors).max() < 0.3


def test_one_unfamiliar_representation_is_enough():
    first, second = Corpus(50), Corpus(800, seed=1)
    vectors, speakers, _ = first.draw(10, 40)
    model = familiarity.fit_familiarity([vectors, second.draw(10, 40)[0]], speakers)
    for shifts in ((1.5, 0), (0, 1.5)):
        assert np.median(weights(model, first.draw(99, 1, shifts[0])[0], second.draw(99, 1, shifts[1])[0])) < 0.4


def test_noisy_copies_are_familiar_once_trained_on_and_hide_no_shift_in_clean_speech():
    corpus = Corpus(200)
    clean, speakers, _ = corpus.draw(10, 40)
    hiss = 2 * corpus.units * corpus.rng.normal(size=200)
    noisy, new = corpus.draw(10, 40, noise=1)[0] + hiss, corpus.draw(100, 1, noise=1)[0] + hiss
    assert weights(familiarity.fit_familiarity([clean], speakers), new).mean() < 0.4
    model = familiarity.fit_familiarity([np.vstack([clean, noisy])], np.tile(speakers, 2))
    assert weights(model, new).mean() > 0.85
    assert np.median(weights(model, corpus.draw(100, 1, shift=0.5)[0])) < 0.4


def test_copies_of_one_speakers_recording_are_held_out_together():
    corpus = Corpus(600)
    vectors = corpus.draw(1, 100)[0]
    model = familiarity.fit_familiarity([np.tile(vectors[:50], (4, 1))], np.zeros(200), np.tile(np.arange(50), 4))
    assert weights(model, vectors[50:]).mean() > 0.9
    assert np.median(weights(model, corpus.draw(50, 1, shift=1.5)[0])) < 0.4


def test_log_loss_falls_in_another_studio_and_hardly_moves_at_home():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    corpus = Corpus(20)
    vectors, speakers, labels = corpus.draw(30, 20)
    model, classifier = (
        familiarity.fit_familiarity([vectors], speakers),
        LinearDiscriminantAnalysis().fit(vectors, labels),
    )

    def ratio(shift):
        studios = [corpus.draw(20, 1, shift, noise=0.5) for _ in range(50)]
        vectors, _, labels = map(np.concatenate, zip(*studios, strict=True))
        scores = classifier.decision_function(vectors)
        flat = weights(model, vectors)[:, None] * scores
        return np.divide(*(log_softmax(s, axis=1)[np.arange(len(labels)), labels].mean() for s in (flat, scores)))

    assert ratio(0) < 1.15
    assert ratio(2) < 0.6


@pytest.mark.parametrize("vectors", [np.ones((30, 5)), np.eye(30), np.eye(12)[:, :1], np.eye(3)])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_degenerate_training_sets_give_valid_weights(vectors, count):
    model = familiarity.fit_familiarity([vectors], np.arange(len(vectors)) % count)
    found = weights(model, np.vstack([vectors, vectors + 9]))
    assert ((found > 0) & (found <= 1)).all()
    assert np.median(found[: len(vectors)]) > 0.99


@pytest.mark.parametrize("each", [3, 20])
def test_a_stored_model_is_small_and_gives_the_same_weights(tmp_path, each):
    corpus = Corpus(15_360)
    vectors, speakers, _ = corpus.draw(5, each)
    model, path, new = (
        familiarity.fit_familiarity([vectors], speakers),
        tmp_path / "model.h5",
        corpus.draw(9, 1, 0.1)[0],
    )
    archive.write(path, archive.Header("model", "0", {}, ""), {"familiarity": to_tree(model)})
    assert path.stat().st_size < 1.2e6
    np.testing.assert_array_equal(
        weights(from_tree(familiarity.Familiarity, archive.read(path, "model")[1]["familiarity"]), new),
        weights(model, new),
    )

"""The papers' equations in plain float64, as slow and as literal as they are printed."""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

from emofactor.models.gmm import Gmm


def random_gmm(rng, mixtures=6, features=5):
    weights = rng.dirichlet(np.full(mixtures, 5.0))
    return Gmm(weights, 3 + 1.5 * rng.standard_normal((mixtures, features)), rng.uniform(0.5, 2, (mixtures, features)))


def draw(rng, gmm, count):
    which = rng.choice(len(gmm.weights), count, p=gmm.weights)
    return rng.normal(gmm.means[which], np.sqrt(gmm.variances[which])).astype(np.float32)


def statistics(gmm, frames):
    """N and f, centred on the UBM's means (eqs. 4 and 5)."""
    frames = frames.astype(float)
    gamma = softmax(
        np.log(gmm.weights) + norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances)).sum(2), axis=1
    )
    return gamma.sum(0), gamma.T @ frames - gamma.sum(0)[:, None] * gmm.means


def posterior(loadings, variances, zero, first):
    """Mean and covariance of the factors; `loadings` is (mixture, feature, rank) in the features' own units."""
    precision, linear = np.eye(loadings.shape[2]), 0
    for matrix, variance, count, offset in zip(loadings, variances, zero, first, strict=True):
        precision = precision + count * matrix.T @ np.diag(1 / variance) @ matrix
        linear = linear + matrix.T @ (offset / variance)
    return np.linalg.solve(precision, linear), np.linalg.inv(precision)


def compensated(gmm, eigenvoices, recordings):
    """The statistics of one speaker's recordings, around that speaker's supervector (eqs. 2, 5 and 6)."""
    stats = [statistics(gmm, frames) for frames in recordings]
    factors, _ = posterior(eigenvoices, gmm.variances, sum(n for n, _ in stats), sum(f for _, f in stats))
    return [(n, f - n[:, None] * (eigenvoices @ factors)) for n, f in stats]


def emotion_offsets(gmm, eigenvoices, speakers):
    """Eq. 7. `speakers` holds, for each speaker, (frames, emotion) pairs."""
    zero, first = {}, {}
    for recordings in speakers:
        for (n, f), (_, emotion) in zip(
            compensated(gmm, eigenvoices, [x for x, _ in recordings]), recordings, strict=True
        ):
            zero[emotion], first[emotion] = zero.get(emotion, 0) + n, first.get(emotion, 0) + f
    return {emotion: first[emotion] / zero[emotion][:, None] for emotion in sorted(zero)}


def emotion_factors(gmm, eigenvoices, training_speakers, test_recordings):
    """Eqs. 8, 9 and 3."""
    shifted = Gmm(
        gmm.weights, gmm.means + emotion_offsets(gmm, eigenvoices, training_speakers)["neutral"], gmm.variances
    )
    offsets = emotion_offsets(shifted, eigenvoices, training_speakers)
    matrix = np.stack(
        [offset - offsets["neutral"] for emotion, offset in offsets.items() if emotion != "neutral"], axis=2
    )
    return np.array(
        [posterior(matrix, gmm.variances, n, f)[0] for n, f in compensated(shifted, eigenvoices, test_recordings)]
    )

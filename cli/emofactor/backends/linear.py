"""Steps that several back ends share."""

import numpy as np

from emofactor.models.linear import Linear
from emofactor.util.arrays import Array


def one_column_a_class(coefficients: Array, intercepts: Array) -> Linear:
    """scikit-learn keeps a single column for two classes."""
    if len(coefficients) == 1:
        coefficients = np.vstack([-coefficients, coefficients]) / 2
        intercepts = np.r_[-intercepts, intercepts] / 2
    return Linear(coefficients.T, intercepts)


def balancing_weights(labels: Array) -> Array:
    """A weight for each recording, with mean 1, that gives every class the same total."""
    counts = np.bincount(labels)
    return (len(labels) / (len(counts) * counts))[labels]


def class_means(vectors: Array, labels: Array) -> Array:
    return np.array([vectors[labels == label].mean(axis=0, dtype=np.float64) for label in range(labels.max() + 1)])


def within_covariance(vectors: Array, labels: Array, prior_recordings_per_dimension: float) -> Array:
    """Shared by all classes, and pulled towards a sphere, the more so the fewer recordings there are."""
    residuals = vectors - class_means(vectors, labels)[labels]
    covariance = residuals.T @ residuals / len(residuals)
    variance = np.trace(covariance) / len(covariance)
    prior = prior_recordings_per_dimension * len(covariance)
    shrinkage = prior / (prior + len(vectors))
    floor = 1e-9 * variance + 1e-9 * vectors.var() + 1e-12
    return (1 - shrinkage) * covariance + (shrinkage * variance + floor) * np.eye(len(covariance))

"""95% intervals, in percent, for what a system would score on other speakers like the tested ones.

Recordings of one speaker are not independent trials. They count as the number of independent trials that would
vary as much as the speakers do (Korn and Graubard, Survey Methodology 1998), and a binomial interval follows.
`correct` has one value for each recording. A recording that was tested several times gets its mean.
"""

from collections.abc import Callable

import numpy as np

from emofactor.util.arrays import Array

Z = 1.959964
JACKKNIFE_GROUPS = 30
LEAST_JACKKNIFE_GROUPS = 4
# Few speakers cannot show how much speakers differ. They are made up to this number, and by at least one, with
# speakers who differ by an assumed amount.
ENOUGH_SPEAKERS = 6
SPEAKER_VARIANCE = 1.0  # of the log odds of a right answer
LEAST_CORRELATION = 0.07  # between two recordings of a speaker; also that of a gain over another system


def of_share(correct: Array, speakers: Array, classes: Array | None = None) -> list[float]:
    """For accuracy or, given each recording's true class, for mean recall. Wilson's interval."""
    sample, values = _Sample(speakers, classes), np.asarray(correct, float)
    share = sample.mean(values)
    variance = share * (1 - share)
    trials = sample.independent_trials(values, variance, max(SPEAKER_VARIANCE * variance, LEAST_CORRELATION))
    centre = (trials * share + Z**2 / 2) / (trials + Z**2)
    margin = Z * np.sqrt(trials * variance + Z**2 / 4) / (trials + Z**2)
    return (100 * np.clip([min(centre - margin, share), max(centre + margin, share)], 0, 1)).tolist()


def of_difference(correct: Array, other: Array, speakers: Array, classes: Array | None = None) -> list[float]:
    """For one system's figure less the other's, on the same recordings (Bonett and Price, JEBS 2012)."""
    sample, gains = _Sample(speakers, classes), np.asarray(correct, float) - other
    gain, disagreement = sample.mean(gains), sample.mean(np.abs(gains))
    trials = sample.independent_trials(gains, disagreement - gain**2, LEAST_CORRELATION)
    centre = trials * gain / (trials + 2)  # with one more win and one more loss
    margin = Z * np.sqrt(((trials * disagreement + 2) / (trials + 2) - centre**2) / (trials + 2))
    return (100 * np.clip([min(centre - margin, gain), max(centre + margin, gain)], -1, 1)).tolist()


def of_measure(measure: Callable[[Array], float | None], speakers: Array) -> list[float] | None:
    """For any figure from 0 to 100, which `measure` takes of the flagged recordings. A jackknife over speakers.

    None if there are too few of them, or if the figure does not exist without one of them.
    """
    from scipy.special import stdtrit

    groups = np.unique(speakers, return_inverse=True)[1] % JACKKNIFE_GROUPS
    count = groups.max() + 1
    if count < LEAST_JACKKNIFE_GROUPS:
        return None
    figures = [measure(groups != group) for group in range(-1, count)]
    if None in figures:
        return None
    whole, *without_one = np.array(figures, float)
    margin = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(without_one))
    return np.clip([whole - margin, whole + margin], 0, 100).tolist()


class _Sample:
    """Recordings by speaker, weighted so that each class counts the same."""

    def __init__(self, speakers: Array, classes: Array | None) -> None:
        self.speakers = np.unique(speakers, return_inverse=True)[1]
        self.classes = np.zeros_like(self.speakers) if classes is None else np.unique(classes, return_inverse=True)[1]
        self.sizes = np.bincount(self.classes)
        self.weights = 1 / (len(self.sizes) * self.sizes[self.classes])

    def class_means(self, values: Array) -> Array:
        return np.bincount(self.classes, values) / self.sizes

    def mean(self, values: Array) -> float:
        return float(self.class_means(values).mean())

    def independent_trials(self, values: Array, trial_variance: float, assumed_correlation: float) -> float:
        from scipy.special import stdtrit

        residuals = self.weights * (values - self.class_means(values)[self.classes])
        # A speaker pulls a class's mean towards their own, which hides part of their residual (Bell and McCaffrey).
        cells = self.speakers * len(self.sizes) + self.classes
        others = 1 - np.bincount(cells)[cells] / self.sizes[self.classes]
        squares = np.bincount(self.speakers, residuals / np.sqrt(np.where(others > 0, others, np.inf))) ** 2
        equal_speakers = 1 / np.square(np.bincount(self.speakers, self.weights)).sum()
        seen, missing = equal_speakers - 1, max(ENOUGH_SPEAKERS - equal_speakers, 1)

        # Variances of the mean, in units of one trial's.
        unit = max(trial_variance, 1e-12)
        independent = max(self.weights @ self.weights, residuals @ residuals / unit)
        assumed = (1 - assumed_correlation) * independent + assumed_correlation / equal_speakers
        variance = max(independent, (seen * squares.sum() / unit + missing * assumed) / (seen + missing))

        # A spread that rests on one or two odd speakers is known less well (Satterthwaite).
        freedom = min(seen, 2 * len(squares) * squares.mean() ** 2 / squares.var()) if squares.var() > 1e-40 else seen
        return float((Z / stdtrit(freedom + missing, 0.975)) ** 2 / variance)

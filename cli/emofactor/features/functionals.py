"""One vector a recording: statistics of pitch, voicing, loudness, spectral shape and rhythm."""

from collections.abc import Iterable

import numpy as np
import scipy

from emofactor.audio import RATE
from emofactor.audio.clean import runs
from emofactor.features import FrontEnd, pitch
from emofactor.features.spectra import FFT_SIZE, cosine_basis, mel_bank, powers
from emofactor.util.arrays import Array

WIDTH = 400
FILTERS, CEPSTRA = 26, 14
HZ = np.linspace(0, RATE / 2, FFT_SIZE // 2 + 1, dtype=np.float32)
QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
CONTOUR_TERMS = 6
MODULATION_EDGES_HZ = np.array([0.5, 2, 4, 6, 9, 14, 22, 35, 50])
MIN_VOICED_FRAMES = 5
POWER_FLOOR = np.float32(1e-9)  # about the rounding noise of a quiet 16-bit file


class Functionals(FrontEnd):
    def extract(self, signals: Iterable[Array]) -> list[Array]:
        return [functionals(signal) for signal in signals]


def functionals(signal: Array) -> Array:
    bands, cepstra, shape, energy = _spectral_contours(signal)
    hertz, periodicity = pitch.track(signal, len(energy))
    voiced = hertz > 0
    if voiced.sum() < MIN_VOICED_FRAMES:  # a whisper: every frame stands in, at one pitch
        voiced, hertz = np.ones_like(voiced), np.full_like(hertz, 150)
    times = np.arange(len(hertz))
    octaves = np.interp(times, times[voiced], np.log2(hertz[voiced]))
    harmonicity = np.log((periodicity + 0.02) / (1.02 - periodicity))
    prosody = np.column_stack([octaves, energy, np.exp(0.3 * energy), periodicity, harmonicity])
    contours = np.column_stack([prosody, shape, cepstra, bands]).astype(np.float32)
    slopes = np.gradient(contours, axis=0)
    lead = prosody.shape[1] + shape.shape[1]
    voice = np.column_stack(
        [contours[:, :lead], slopes[:, :lead], np.log(np.abs(np.gradient(slopes[:, :2], axis=0)) + 1e-3)]
    )
    unvoiced = ~voiced if (~voiced).sum() >= MIN_VOICED_FRAMES else np.ones_like(voiced)
    parts = [
        _distribution(voice[voiced]),
        _distribution(contours[:, 1:lead]),
        _distribution(contours[voiced, lead:]),
        _spread(contours[unvoiced, 1:]),
        np.log(np.abs(slopes[voiced]).mean(axis=0) + 1e-4),
        np.log(slopes.std(axis=0) + 1e-4),
        _course(contours[voiced, :lead]),
        _modulation(np.column_stack([prosody, shape[:, :2], cepstra[:, :3]])),
        _timing(voiced, energy),
    ]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


def _spectral_contours(signal: Array) -> tuple[Array, Array, Array, Array]:
    """Log mel bands, cepstra, measures of spectral shape, and log energy, by frame."""
    power = np.add(powers(signal, WIDTH).T, POWER_FLOOR, order="C")
    logs = np.log(power @ mel_bank(FILTERS).T)
    bands, energy = logs[:, :-1], logs[:, -1]
    magnitude = np.sqrt(power)
    magnitude /= magnitude.sum(axis=1, keepdims=True)
    log_power = np.log(power)
    centroid = magnitude @ HZ
    quefrencies = scipy.fft.irfft(log_power)[:, 28:240]

    def band(low: float, high: float) -> Array:
        return power[:, np.searchsorted(HZ, low) : np.searchsorted(HZ, high)]

    shape = [
        np.log(centroid),
        np.log(band(1000, 5000).sum(axis=1) / band(50, 1000).sum(axis=1)),  # alpha ratio
        np.log(band(0, 2000).max(axis=1) / band(2000, 5000).max(axis=1)),  # Hammarberg index
        np.log(band(50, 400).sum(axis=1) / band(400, 1000).sum(axis=1)),
        0.5 * np.log(np.maximum(magnitude @ HZ**2 - centroid**2, 1)),
        log_power.mean(axis=1) - energy,  # flatness
        np.abs(np.diff(magnitude, axis=0, prepend=magnitude[:1])).sum(axis=1),  # flux
        np.log(quefrencies.max(axis=1).clip(1e-3)),  # cepstral peak
    ]
    return bands - energy[:, None], bands @ cosine_basis(FILTERS, CEPSTRA), np.column_stack(shape), energy


def _spread(contours: Array) -> Array:
    return np.array([contours.mean(axis=0), np.log(contours.std(axis=0) + 1e-3)])


def _distribution(contours: Array) -> Array:
    quantiles = np.sort(contours, axis=0)[np.rint(QUANTILES * (len(contours) - 1)).astype(int)]
    standard = (contours - contours.mean(axis=0)) / (contours.std(axis=0) + 1e-3)
    squares = standard * standard
    moments = [np.arcsinh((squares * standard).mean(axis=0)), np.log((squares * squares).mean(axis=0) + 0.1)]
    return np.vstack([_spread(contours), quantiles, *moments, np.log(quantiles[4] - quantiles[2] + 1e-3)])


def _course(contours: Array) -> Array:
    """The rise and fall over the whole utterance, as its first cosine terms."""
    phases = np.pi * np.outer(np.arange(1, CONTOUR_TERMS + 1), np.arange(len(contours)) + 0.5) / len(contours)
    return np.cos(phases) @ contours / len(contours)


def _modulation(contours: Array) -> Array:
    """Log power of each contour in bands of modulation frequency."""
    size = scipy.fft.next_fast_len(max(len(contours), 200), real=True)
    power = np.abs(scipy.fft.rfft(contours - contours.mean(axis=0), size, axis=0)) ** 2 / (size * len(contours))
    return np.log(np.add.reduceat(power, (MODULATION_EDGES_HZ[:-1] * size / 100).astype(int), axis=0) + 1e-8)


def _timing(voiced: Array, energy: Array) -> Array:
    """Share, rate and lengths of the voiced, unvoiced, loud and quiet stretches."""
    top, values = np.sort(energy)[int(0.95 * len(energy))], []
    for flags in (voiced, ~voiced, energy > top - 1.5, energy > top - 3, energy < top - 5.5):
        starts, ends = runs(flags)
        lengths = np.log(ends - starts) if len(starts) else np.zeros(1)
        values += [flags.mean(), len(starts) / len(flags), lengths.mean(), lengths.std(), lengths.max()]
    return np.array(values)

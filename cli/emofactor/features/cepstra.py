"""Mel cepstra with shifted deltas: the 67 features of the first paper and the 112 of the second."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from emofactor.audio import RATE
from emofactor.features import FrontEnd
from emofactor.features.spectra import EPSILON, HOP, cosine_basis, powers
from emofactor.util.arrays import Array
from emofactor.util.component import Amount, Integer, Share
from emofactor.util.kernels import kernel


class Cepstra(FrontEnd):
    framed: ClassVar[bool] = True
    window_ms: Annotated[Integer, Field(ge=10, le=32)]
    preemphasis: Share
    filters: Annotated[Integer, Field(ge=4, le=64)]
    cepstra: Annotated[Integer, Field(ge=1, le=63)]
    energy_seconds: Amount
    delta_cepstra: Annotated[Integer, Field(ge=1, le=63)]
    delta_window: Annotated[Integer, Field(ge=1, le=10)]
    delta_shift: Annotated[Integer, Field(ge=1, le=20)]
    first_block: Annotated[Integer, Field(ge=-20, le=20)]
    delta_blocks: Annotated[Integer, Field(ge=0, le=20)]
    mean_normalisation: bool = False
    uncut: bool = False

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.cepstra >= self.filters or (self.delta_blocks and self.delta_cepstra > self.cepstra):
            raise ValueError("it needs delta_cepstra <= cepstra < filters")
        return self

    def extract(self, signals: Iterable[Array]) -> list[Array]:
        return [features(signal, self) for signal in signals]

    def takes_pauses(self) -> bool:
        return self.uncut

    def width(self) -> int:
        return self.cepstra + bool(self.energy_seconds) + self.delta_cepstra * self.delta_blocks


def features(signal: Array, settings: Cepstra) -> Array:
    """(frame, feature): statics, normalised energy if it has a time constant, shifted deltas."""
    statics, log_energy = cepstra(signal, settings)
    frames = np.empty((len(statics), settings.width()), np.float32)
    frames[:, : settings.cepstra] = statics - statics.mean(axis=0) if settings.mean_normalisation else statics
    if settings.energy_seconds:
        frames[:, settings.cepstra] = log_energy - leaky_mean(log_energy, settings.energy_seconds * RATE / HOP)
    if settings.delta_blocks:
        shifts = settings.delta_shift * (settings.first_block + np.arange(settings.delta_blocks))
        deltas = np.empty((len(statics) + shifts[-1] - shifts[0], settings.delta_cepstra), np.float32)
        shifted_deltas(statics, settings.delta_window, shifts, deltas, frames)
    return frames


def cepstra(signal: Array, settings: Cepstra) -> tuple[Array, Array]:
    """c1 to cN, (frame, N), and the log energy of each frame."""
    energies = powers(signal, round(settings.window_ms * RATE / 1000), settings.preemphasis, settings.filters)
    logs = np.log(np.maximum(energies, np.float32(EPSILON)))
    return logs[:-1].T @ cosine_basis(settings.filters, settings.cepstra), logs[-1]


def leaky_mean(values: Array, time_constant: float) -> Array:
    """m[t] = m[t-1] + (x[t] - m[t-1]) / T, from the mean of the first T frames (first paper, eq. 11)."""
    span = max(2, round(time_constant))
    decay = (1 - 1 / span) ** np.arange(1, span + 1)
    means, state = np.empty(len(values)), values[:span].mean(dtype=np.float64)
    for start in range(0, len(values), span):  # in closed form, over spans short enough not to underflow
        part = values[start : start + span]
        weights = decay[: len(part)]
        means[start : start + span] = weights * (state + np.cumsum(part / weights) / span)
        state = means[start + len(part) - 1]
    return means


@kernel
def shifted_deltas(statics: Array, window: int, shifts: Array, deltas: Array, frames: Array) -> float:
    """Fills the last columns of `frames` with regression deltas over ±window at each t + shift. Edge frames repeat."""
    last, width = len(statics) - 1, deltas.shape[1]
    scale = np.float32(3 / (window * (window + 1) * (2 * window + 1)))
    for row in range(len(deltas)):
        t, delta = row + shifts[0], deltas[row]
        for d in range(width):
            delta[d] = 0
        for lag in range(1, window + 1):
            later, earlier = statics[min(max(t + lag, 0), last)], statics[min(max(t - lag, 0), last)]
            for d in range(width):
                delta[d] += np.float32(lag) * scale * (later[d] - earlier[d])
    for t in range(len(frames)):
        column = np.uint64(frames.shape[1] - len(shifts) * width)
        for shift in shifts:
            source = np.uint64(t + shift - shifts[0])
            for d in range(width):
                frames[t, column + np.uint64(d)] = deltas[source, d]
            column += np.uint64(width)
    return 0.0

"""Keypad tones, beeps and ringing. The network takes some for speech, and a loud one makes speech seem faint."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofactor.audio import RATE
from emofactor.audio.clean import runs
from emofactor.speech.pauses import HOP, frame_levels, widened
from emofactor.util.arrays import Array

FFT = 1024
BAND = np.arange(200 * FFT // RATE, 3_800 * FFT // RATE)
PEAK_BINS = 10
PEAK_SHARE = 0.985
STEADY_DB = 1.5
ONSET_DB = 15.0  # a tone is switched on and off, where a vowel swells and fades

# In frames:
MIN_STEADY = 5
EDGE = 3


def is_tone(signal: Array) -> bool:
    """Whether its power above the noise lies in a few bins."""
    size = min(FFT, len(signal))
    starts = np.linspace(0, len(signal) - size, -(-len(signal) // size)).astype(int)
    blocks = sliding_window_view(signal, size)[starts] * np.hanning(size)
    power = (np.abs(np.fft.rfft(blocks, FFT)[:, BAND]) ** 2).sum(axis=0)
    power = np.maximum(power - np.median(power), 0) * BAND  # undoes the spectral tilt of speech
    return bool(np.sort(power)[-PEAK_BINS:].sum() > PEAK_SHARE * power.sum())


def beep_frames(signal: Array) -> Array:
    """Flags for tones of a steady level, however near they are to speech."""
    levels = frame_levels(signal)
    beeps = np.zeros(len(levels), bool)
    if len(levels) < MIN_STEADY:
        return beeps
    is_steady = np.ptp(sliding_window_view(levels, MIN_STEADY), axis=1) < STEADY_DB
    padded = np.pad(levels, EDGE, constant_values=levels.min())
    for start, last in zip(*runs(is_steady), strict=True):
        end = last + MIN_STEADY - 1
        around = max(padded[start], padded[end + 2 * EDGE - 1])
        if levels[start] > around + ONSET_DB:
            beeps[start:end] |= is_tone(signal[start * HOP : end * HOP])
    return widened(beeps, EDGE - 1)

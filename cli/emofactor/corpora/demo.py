"""Synthetic voices for the demo and the tests: a pulse train through three formants, and hissed consonants."""

import io
from collections.abc import Iterator

import numpy as np
import soundfile

from emofactor.audio import RATE
from emofactor.util.arrays import Array

# pitch factor, pitch swing in octaves, syllables a second, spectral tilt, breathiness
STYLES = {
    "angry": (1.35, 0.25, 5.5, 0.7, 0.02),
    "happy": (1.5, 0.45, 4.8, 1.0, 0.03),
    "neutral": (1.0, 0.12, 4.2, 1.3, 0.03),
    "sad": (0.88, 0.05, 3.0, 1.7, 0.10),
}
VOWELS_HZ = np.array([[730, 1090, 2440], [530, 1840, 2480], [270, 2290, 3010], [570, 840, 2410], [300, 870, 2240]])
BANDWIDTHS_HZ = np.array([90, 120, 170])
SPEAKERS, TAKES, BACKGROUND_SPEAKERS, BACKGROUND_TAKES = 6, 5, 30, 2


def speak(speaker: int, emotion: str, take: int, syllables: int = 6) -> Array:
    voice = np.random.default_rng(speaker)
    pitch, tract = voice.uniform(100, 220), voice.uniform(0.88, 1.15)
    rng = np.random.default_rng([speaker, list(STYLES).index(emotion), take])
    factor, swing, rate, tilt, breath = np.array(STYLES[emotion]) * rng.uniform(0.88, 1.12, 5)
    parts = []
    for _ in range(syllables):
        length = int(RATE / rate * rng.uniform(0.8, 1.2))
        onset = length // 4  # a speech detector doubts a row of bare vowels
        length -= onset
        first, last = rng.uniform(-1, 1, 2)
        hertz = pitch * factor * 2 ** (swing * np.linspace(first, last, length))
        pulses = np.diff(np.floor(np.cumsum(hertz) / RATE), prepend=0)
        frequencies = np.fft.rfftfreq(length, 1 / RATE)[:, None]
        formants = tract * VOWELS_HZ[rng.integers(len(VOWELS_HZ))]
        gain = (1 / (1 + 1j * (frequencies - formants) / BANDWIDTHS_HZ)).sum(axis=1) / (
            1 + frequencies[:, 0] / 400
        ) ** tilt
        syllable = np.fft.irfft(np.fft.rfft(pulses + breath * rng.standard_normal(length)) * gain, length)
        parts += [_consonant(onset, rng) * syllable.std(), syllable * np.hanning(length) ** 0.5]
    signal = np.concatenate(parts)
    return 0.5 * signal / np.abs(signal).max() + 3e-4 * rng.standard_normal(len(signal))


def _consonant(length: int, rng: np.random.Generator) -> Array:
    gain = (1 + 1j * (np.fft.rfftfreq(length, 1 / RATE) - rng.uniform(3500, 6000)) / 500) ** -2
    hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * gain, length)
    return 0.5 * hiss / hiss.std() * np.hanning(length)


def recordings(background: bool) -> Iterator[tuple[str, str, str, bytes]]:
    """(id, speaker, emotion, WAV file). The background has other speakers, all neutral."""
    speakers = range(100, 100 + BACKGROUND_SPEAKERS) if background else range(1, 1 + SPEAKERS)
    for speaker in speakers:
        for emotion in ["neutral"] if background else STYLES:
            for take in range(BACKGROUND_TAKES if background else TAKES):
                file = io.BytesIO()
                soundfile.write(file, speak(speaker, emotion, take), RATE, "PCM_16", format="WAV")
                yield f"v{speaker:02}-{emotion}-{take}", f"v{speaker:02}", emotion, file.getvalue()

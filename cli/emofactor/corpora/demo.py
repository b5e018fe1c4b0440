"""Synthetic speech for the demo and the tests: a pulse train through three formants, and hissed consonants."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soundfile

from emofactor.audio import RATE
from emofactor.util.arrays import Array


class Style(NamedTuple):
    pitch_factor: float
    swing_octaves: float  # of the pitch, within a syllable
    syllables_a_second: float
    tilt: float  # how fast the spectrum falls
    breath: float  # the level of noise beside the pulses


class Recording(NamedTuple):
    id: str
    speaker: str
    emotion: str
    wav: bytes


STYLES = {
    "angry": Style(pitch_factor=1.35, swing_octaves=0.25, syllables_a_second=5.5, tilt=0.7, breath=0.02),
    "happy": Style(pitch_factor=1.5, swing_octaves=0.45, syllables_a_second=4.8, tilt=1.0, breath=0.03),
    "neutral": Style(pitch_factor=1.0, swing_octaves=0.12, syllables_a_second=4.2, tilt=1.3, breath=0.03),
    "sad": Style(pitch_factor=0.88, swing_octaves=0.05, syllables_a_second=3.0, tilt=1.7, breath=0.10),
}
VOWELS_HZ = np.array([[730, 1090, 2440], [530, 1840, 2480], [270, 2290, 3010], [570, 840, 2410], [300, 870, 2240]])
BANDWIDTHS_HZ = np.array([90, 120, 170])
SPEAKERS = 6
TAKES = 5
BACKGROUND_SPEAKERS = 30
BACKGROUND_TAKES = 2


def speak(speaker: int, emotion: str, take: int, syllables: int = 6) -> Array:
    """The same arguments always give the same samples."""
    speaker_rng = np.random.default_rng(speaker)
    pitch = speaker_rng.uniform(100, 220)
    formant_scale = speaker_rng.uniform(0.88, 1.15)
    rng = np.random.default_rng([speaker, list(STYLES).index(emotion), take])
    style = Style(*(np.array(STYLES[emotion]) * rng.uniform(0.88, 1.12, len(Style._fields))))
    parts = []
    for _ in range(syllables):
        length = int(RATE / style.syllables_a_second * rng.uniform(0.8, 1.2))
        onset = length // 4  # the speech detector rejects vowels without consonants
        vowel = _vowel(length - onset, pitch, formant_scale, style, rng)
        parts.append(_consonant(onset, rng) * vowel.std())
        parts.append(vowel * np.hanning(len(vowel)) ** 0.5)
    signal = np.concatenate(parts)
    return 0.5 * signal / np.abs(signal).max() + 3e-4 * rng.standard_normal(len(signal))


def _vowel(length: int, pitch: float, formant_scale: float, style: Style, rng: np.random.Generator) -> Array:
    first, last = rng.uniform(-1, 1, 2)
    hertz = pitch * style.pitch_factor * 2 ** (style.swing_octaves * np.linspace(first, last, length))
    pulses = np.diff(np.floor(np.cumsum(hertz) / RATE), prepend=0)
    frequencies = np.fft.rfftfreq(length, 1 / RATE)
    formants = formant_scale * VOWELS_HZ[rng.integers(len(VOWELS_HZ))]
    resonances = 1 / (1 + 1j * (frequencies[:, None] - formants) / BANDWIDTHS_HZ)
    gain = resonances.sum(axis=1) / (1 + frequencies / 400) ** style.tilt
    source = pulses + style.breath * rng.standard_normal(length)
    return np.fft.irfft(np.fft.rfft(source) * gain, length)


def _consonant(length: int, rng: np.random.Generator) -> Array:
    gain = (1 + 1j * (np.fft.rfftfreq(length, 1 / RATE) - rng.uniform(3500, 6000)) / 500) ** -2
    hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * gain, length)
    return 0.5 * hiss / hiss.std() * np.hanning(length)


def recordings(background: bool) -> Iterator[Recording]:
    """The demo's corpus, or its background: other speakers, all neutral."""
    speakers = range(100, 100 + BACKGROUND_SPEAKERS) if background else range(1, 1 + SPEAKERS)
    for speaker in speakers:
        for emotion in ["neutral"] if background else STYLES:
            for take in range(BACKGROUND_TAKES if background else TAKES):
                file = io.BytesIO()
                soundfile.write(file, speak(speaker, emotion, take), RATE, "PCM_16", format="WAV")
                name = f"v{speaker:02}"
                yield Recording(id=f"{name}-{emotion}-{take}", speaker=name, emotion=emotion, wav=file.getvalue())

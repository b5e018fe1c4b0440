"""Seeded degradations: test conditions, and training copies."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from emofactor.audio import RATE
from emofactor.audio.clean import resample
from emofactor.util.arrays import Array

PHONE_RATE = 8_000
PHONE_BAND_HZ = (300, 3_400)
SNR_DB = 10.0
CROP_SECONDS = (0.6, 1.4)
REVERB_SECONDS = (0.3, 0.8)
DIRECT_TO_REVERB_DB = (-3.0, 6.0)
SPEED_CHANGE = (1.06, 1.17)  # faster or slower by this factor
EQUALISER_HZ = np.geomspace(100, 8_000, 7)
EQUALISER_DB = 6.0  # the standard deviation of the gain at each of those
CHANNEL_SNR_DB = (10.0, 35.0)
WARP = (2.2, 4.0)
WARPED_SECONDS = 3
GRAIN = 640  # samples


def degrade(signal: Array, condition: str, rng: np.random.Generator) -> Array:
    """A clean signal as it would be recorded under a condition."""
    return CONDITIONS[condition](signal, rng).astype(np.float32, copy=False)


def _filtered(signal: Array, gain_at: Callable[[Array], Array]) -> Array:
    size = fft.next_fast_len(len(signal) + RATE // 10, real=True)
    hertz = fft.rfftfreq(size, 1 / RATE).astype(np.float32) + 1
    return fft.irfft(fft.rfft(signal, size) * gain_at(hertz), size)[: len(signal)]


def _telephone_band(hertz: Array) -> Array:
    """Butterworth's slopes, of order 4 below the band and 16 above it."""
    below, above = PHONE_BAND_HZ[0] / hertz, np.maximum(hertz / PHONE_BAND_HZ[1], 0.1)
    below, above = np.square(np.square(below)), np.square(np.square(np.square(np.square(above))))
    return 1 / np.sqrt((1 + below * below) * (1 + above * above))


def _through_line(signal: Array, codec: str, band_limited: bool) -> Array:
    if band_limited:
        signal = _filtered(signal, _telephone_band)
    narrow = resample(signal, RATE, PHONE_RATE)
    coded = io.BytesIO()
    soundfile.write(coded, 0.7 * narrow / np.abs(narrow).max(), PHONE_RATE, codec, format="WAV")
    coded.seek(0)
    return resample(soundfile.read(coded, len(narrow), dtype="float32")[0], PHONE_RATE)


def _with_noise(signal: Array, noise: Array, snr_db: float = SNR_DB) -> Array:
    return signal + noise * (signal.std() / noise.std() * 10 ** (-snr_db / 20))


def _phone(signal: Array, rng: np.random.Generator) -> Array:
    """G.711 mu-law at 8 kHz; half of the lines also have the analogue band."""
    return _through_line(signal, "ULAW", band_limited=rng.random() < 0.5)


def _gsm(signal: Array, rng: np.random.Generator) -> Array:
    return _through_line(signal, "GSM610", band_limited=rng.random() < 0.5)


def _white_noise(signal: Array, rng: np.random.Generator) -> Array:
    return _with_noise(signal, rng.standard_normal(len(signal), np.float32))


def _traffic(signal: Array, rng: np.random.Generator) -> Array:
    """Pink noise that swells and fades."""
    pink = _filtered(rng.standard_normal(len(signal)), lambda hz: np.maximum(hz, 50) ** -0.5)
    phase = 2 * np.pi * (rng.uniform(0.3, 1.0) * np.arange(len(signal)) / RATE + rng.random())
    return _with_noise(signal, pink * (1 + 0.5 * np.sin(phase)))


def _reverb(signal: Array, rng: np.random.Generator) -> Array:
    """A direct path, then noise that decays by 60 dB over the reverberation time."""
    length = int(rng.uniform(*REVERB_SECONDS) * RATE)
    response = rng.standard_normal(length, np.float32) * np.exp(np.linspace(0, -np.log(1e3), length, dtype=np.float32))
    response[: RATE // 200] = 0
    response *= 10 ** (-rng.uniform(*DIRECT_TO_REVERB_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    size = fft.next_fast_len(len(signal) + length, real=True)
    return fft.irfft(fft.rfft(signal, size) * fft.rfft(response, size), size)[: len(signal) + length]


def _crop(signal: Array, rng: np.random.Generator) -> Array:
    """A word or two. The segments of a timeline are often this short."""
    length, edge = int(rng.uniform(*CROP_SECONDS) * RATE), RATE // 8
    start = rng.integers(edge, len(signal) - length - edge) if len(signal) > length + 2 * edge else 0
    return signal[start : start + length]


def _speed(signal: Array, rng: np.random.Generator) -> Array:
    """Pitch and formants move together, as from one speaker to another."""
    factor = rng.uniform(*SPEED_CHANGE) ** rng.choice([-1, 1])
    return resample(signal, round(RATE * factor))


def _channel(signal: Array, rng: np.random.Generator) -> Array:
    """A random microphone and coloured noise; half of the time a room, and a third of the time a telephone line."""
    gains_db = rng.normal(0, EQUALISER_DB, len(EQUALISER_HZ))
    signal = _filtered(signal, lambda hertz: 10 ** (np.interp(np.log(hertz), np.log(EQUALISER_HZ), gains_db) / 20))
    if rng.random() < 1 / 2:
        signal = _reverb(signal, rng)
    slope = rng.uniform(0, 1)  # from white to brown
    noise = _filtered(rng.standard_normal(len(signal)), lambda hertz: np.maximum(hertz, 50) ** -slope)
    signal = _with_noise(signal, noise, rng.uniform(*CHANNEL_SNR_DB))
    return _phone(signal, rng) if rng.random() < 1 / 3 else signal


def _warped(signal: Array, rng: np.random.Generator) -> Array:
    """No longer natural speech: it is far too slow or too fast, at its own pitch or not."""
    slowing = rng.uniform(*WARP) ** rng.choice([1, 1, -1])
    signal = np.resize(signal, max(len(signal), RATE))[: int(WARPED_SECONDS * RATE / slowing)]
    if rng.random() < 1 / 2:
        return resample(signal, round(RATE / slowing))
    # Overlapping grains, each from where it best continues the last one (WSOLA: Verhelst and Roelands, 1993).
    hop = GRAIN // 2
    grains = sliding_window_view(signal, GRAIN)
    starts = [0]
    for nominal in np.arange(1, len(grains) - 2 * hop, hop / slowing).astype(int):
        starts.append(nominal + int((grains[nominal : nominal + hop] @ grains[starts[-1] + hop]).argmax()))
    windowed = grains[starts] * np.hanning(GRAIN)
    return (windowed[1:, :hop] + windowed[:-1, hop:]).ravel()


CONDITIONS = {
    "warped": _warped,
    "speed": _speed,
    "channel": _channel,
    "crop": _crop,
    "phone": _phone,
    "noise": _white_noise,
    "reverb": _reverb,
    "gsm": _gsm,
    "traffic": _traffic,
}

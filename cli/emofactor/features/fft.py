"""From samples to sums of power, with a frame in each SIMD lane. A library's FFT alone takes twice as long."""

import numpy as np

from emofactor.features.spectra import FFT_SIZE, HOP
from emofactor.util.arrays import Array
from emofactor.util.kernels import compiled
from emofactor.util.lanes import LANES, columns, load, repeated, store

POINTS = FFT_SIZE // 2  # even and odd samples are the real and imaginary parts of a complex FFT of this size
_TURNS = -2 * np.pi * np.arange(FFT_SIZE) / FFT_SIZE
COS, SIN = np.cos(_TURNS).astype(np.float32), np.sin(_TURNS).astype(np.float32)
ROWS = 2 * np.arange(POINTS).reshape(4, 4, 4, 4).T.ravel()  # where radix 4 leaves each bin: its digits are reversed


@compiled
def band_powers(signal: Array, preemphasis: float, window: Array, bands: tuple[Array, ...], out: Array) -> None:
    """`bands` is (band, bin), as CSR's three arrays. `window` and `out`, (band, frame), hold whole sets of lanes."""
    (weights, bins, starts), sums, sets = bands, out.reshape(-1), out.shape[1] // LANES
    samples = np.empty((LANES - 1) * HOP + len(window), np.float32)
    z, power = np.empty(FFT_SIZE * LANES, np.float32), np.empty((POINTS + 1) * LANES, np.float32)
    for number in range(sets):
        _emphasise(signal, number * LANES * HOP, np.float32(preemphasis), samples)
        for first in range(0, len(window), LANES):
            block = columns(samples, first, HOP)
            for n in range(LANES):
                store(z, first + n, block[n] * repeated(window[np.uint64(first + n)]))
        for n in range(len(window), FFT_SIZE):
            store(z, n, repeated(0))
        _transform(z)
        _real_powers(z, power)
        for band in range(len(out)):
            even = odd = repeated(0)  # two sums, so that each need not wait for the other
            for entry in range(starts[band], starts[band + 1]):
                even, odd = odd, even + repeated(weights[np.uint64(entry)]) * load(power, bins[np.uint64(entry)])
            store(sums, band * sets + number, even + odd)


@compiled
def _emphasise(signal: Array, first: int, factor: float, out: Array) -> None:
    before, now, rest = signal[first:], signal[first + 1 : first + len(out)], out[1:]
    out[0] = signal[first] - (factor * signal[first - 1] if first else 0)
    for n in range(len(now)):
        rest[n] = now[n] - factor * before[n]
    rest[len(now) :] = 0


@compiled
def _transform(z: Array) -> None:
    """In place, by decimation in frequency. A point is two rows; a butterfly's points lie `span` rows apart."""
    for span in (128, 32, 8, 2):
        for offset in range(0, span, 2):
            turn = np.uint64(offset * (FFT_SIZE // 4 // span))
            twice, thrice = turn + turn, turn + turn + turn
            c1, c2, c3 = repeated(COS[turn]), repeated(COS[twice]), repeated(COS[thrice])
            s1, s2, s3 = repeated(SIN[turn]), repeated(SIN[twice]), repeated(SIN[thrice])
            for a in range(offset, FFT_SIZE, 4 * span):
                b, c, d = a + span, a + 2 * span, a + 3 * span
                ar, ai, cr, ci = load(z, a), load(z, a + 1), load(z, c), load(z, c + 1)
                br, bi, dr, di = load(z, b), load(z, b + 1), load(z, d), load(z, d + 1)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                store(z, a, ar + br)
                store(z, a + 1, ai + bi)
                for row, real, imaginary, cos, sin in (
                    (b, cr + di, ci - dr, c1, s1),
                    (c, ar - br, ai - bi, c2, s2),
                    (d, cr - di, ci + dr, c3, s3),
                ):
                    store(z, row, real * cos - imaginary * sin)
                    store(z, row + 1, real * sin + imaginary * cos)


@compiled
def _real_powers(z: Array, power: Array) -> None:
    """Bins k and POINTS - k of the real signal, from those of the complex one."""
    for k in range(POINTS // 2 + 1):
        a, b, cos, sin = ROWS[k], ROWS[-k & (POINTS - 1)], repeated(COS[k]), repeated(SIN[k])
        ar, ai, br, bi = load(z, a), load(z, a + 1), load(z, b), load(z, b + 1)
        ar, ai, br, bi = ar + br, ai - bi, ai + bi, br - ar  # twice the spectra of the even and of the odd samples
        br, bi = br * cos - bi * sin, br * sin + bi * cos
        store(power, k, ((ar + br) * (ar + br) + (ai + bi) * (ai + bi)) * repeated(0.25))
        store(power, POINTS - k, ((ar - br) * (ar - br) + (ai - bi) * (ai - bi)) * repeated(0.25))

"""Which frames of a signal are sound worth scoring, and which are pauses, hiss, hum or clicks. It needs no weights."""

import numpy as np

from emofactor.audio import RATE
from emofactor.util.arrays import Array
from emofactor.util.kernels import compiled
from emofactor.util.lanes import LANES, load, repeated, total

FRAME_RATE = 100
HOP = RATE // FRAME_RATE
RUMBLE_SAMPLES = 40  # the means over this many samples hold what lies below 200 Hz; a multiple of LANES
LEAST_POWER = 1e-12
ABOVE_FLOOR_DB = 5.0
BELOW_NEARBY_PEAK_DB = 35.0
BELOW_PEAK_DB = 45.0
CLICK_BELOW_PEAK_DB = 10.0
CLICK_ABOVE_DB = 20.0
# In frames:
SMOOTHING = 7  # a median, which a click does not move
FLOOR_REACH = 100  # to each side
PEAK_REACH = 300  # to each side
MIN_SOUND = 12
MARGIN = 20  # onsets and decays carry emotion too; a pause of up to two margins stays whole


def frame_levels(signal: Array) -> Array:
    """In dB, without rumble."""
    return _levels(np.ascontiguousarray(signal, np.float32))


def sound_frames(levels: Array, excluded: Array | None = None) -> Array:
    """Flags for what rises above the noise floor, is not faint and is not brief, with a margin on each side."""
    return _sound_frames(levels, np.zeros(len(levels), bool) if excluded is None else excluded)


def widened(flags: Array, frames: int) -> Array:
    return _greatest(flags, frames)


@compiled
def _levels(signal: Array) -> Array:
    levels = np.empty(len(signal) // HOP, np.float32)
    rows = RUMBLE_SAMPLES // LANES
    for t in range(len(levels)):
        squares = repeated(0)
        rumble = np.float32(0)
        for first in range(t * HOP // LANES, (t + 1) * HOP // LANES, rows):
            sums = repeated(0)
            for row in range(rows):
                samples = load(signal, first + row)
                sums = sums + samples
                squares = squares + samples * samples
            rumble += total(sums) ** 2
        levels[t] = 10 * np.log10(max(total(squares) - rumble / np.float32(RUMBLE_SAMPLES), np.float32(LEAST_POWER)))
    return levels


@compiled
def _sound_frames(levels: Array, excluded: Array) -> Array:
    smooth = _running_median(levels)
    floor = _greatest(-_greatest(-smooth, FLOOR_REACH), FLOOR_REACH)  # follows any steady sound
    peak = _greatest(smooth, PEAK_REACH)
    top = smooth[0]
    for level in smooth:  # numba's max() would import scipy at every start
        top = max(top, level)
    loud = np.empty(len(levels), np.bool_)
    for t in range(len(levels)):
        least = max(floor[t] + ABOVE_FLOOR_DB, peak[t] - BELOW_NEARBY_PEAK_DB, top - BELOW_PEAK_DB)
        loud[t] = smooth[t] > least and not excluded[t]
    clicks = _greatest(loud, 2)
    for t in range(len(levels)):
        clicks[t] = not clicks[t] and levels[t] > max(peak[t] - CLICK_BELOW_PEAK_DB, smooth[t] + CLICK_ABOVE_DB)
    return _without_brief(_greatest(loud, MARGIN), loud) & ~_greatest(clicks, 1)


@compiled
def _running_median(values: Array) -> Array:
    """Over SMOOTHING frames, mirrored at the ends."""
    count = len(values)
    period = max(1, 2 * len(values) - 2)
    rows = np.empty((SMOOTHING, count), values.dtype)
    for row in range(SMOOTHING):
        for t in range(count):
            place = t + row - SMOOTHING // 2
            rows[row, t] = values[place if 0 <= place < count else min(place % period, -place % period)]
    for last in range(SMOOTHING - 1, SMOOTHING // 2 - 1, -1):  # a bubble sort of all columns at once
        for row in range(last):
            low = rows[row]
            high = rows[row + 1]
            for t in range(count):
                low[t], high[t] = min(low[t], high[t]), max(low[t], high[t])
    return rows[SMOOTHING // 2]


@compiled
def _greatest(values: Array, reach: int) -> Array:
    """The maximum within `reach` places of each. A step adds the maxima to both sides, and so triples the span."""
    result = values.copy()
    last = len(values) - 1
    covered = 0
    while covered < min(reach, last):
        step = min(2 * covered + 1, reach - covered, last)
        known = result.copy()
        left = result[: len(values) - step]
        right = result[step:]
        for t in range(step):
            result[t] = max(result[t], known[0])
            result[last - t] = max(result[last - t], known[last])
        for target, source in ((left, known[step:]), (right, known)):
            for t in range(len(target)):
                target[t] = max(target[t], source[t])
        covered += step
    return result


@compiled
def _without_brief(kept: Array, loud: Array) -> Array:
    """In place: a run of kept frames stays if MIN_SOUND of them are loud."""
    start = 0
    count = 0
    for t in range(len(kept) + 1):
        if t < len(kept) and kept[t]:
            count += loud[t]
            continue
        for frame in range(start, t):
            kept[frame] = count >= MIN_SOUND
        start = t + 1
        count = 0
    return kept

"""The kernels of the pause rule and of conditioning, against scipy and plain numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import label, maximum_filter1d, median_filter, minimum_filter1d

from emofactor.audio import clean
from emofactor.speech import pauses

seeded = settings(max_examples=150, deadline=None, derandomize=True)
generators = st.integers(0, 10**6).map(np.random.default_rng)


def plain_sound_frames(levels, excluded):
    smooth = median_filter(np.pad(levels, 3, "reflect"), 7)[3:-3]
    floor, peak = maximum_filter1d(minimum_filter1d(smooth, 201), 201), maximum_filter1d(smooth, 601)
    loud = (smooth > floor + 5) & (smooth > peak - 35) & (smooth > smooth.max() - 45) & ~excluded
    stretches = label(maximum_filter1d(loud, 41))[0]
    kept = (stretches > 0) & (np.bincount(stretches, loud)[stretches] >= 12)
    clicks = ~maximum_filter1d(loud, 5) & (levels > peak - 10) & (levels > smooth + 20)
    return kept & ~maximum_filter1d(clicks, 3)


@seeded
@given(generators, st.integers(1, 60))
def test_the_rule_equals_its_statement_in_scipys_filters(rng, stretches):
    levels = np.repeat(rng.uniform(-70, 0, stretches), rng.choice([1, 2, 5, 14, 60, 250], stretches))
    levels, excluded = np.float32(levels + rng.normal(0, 2, len(levels))), rng.random(len(levels)) < 0.1
    assert_array_equal(pauses.sound_frames(levels, excluded), plain_sound_frames(levels, excluded))


@seeded
@given(generators, st.integers(1, 300), st.integers(0, 400))
def test_widening_is_a_maximum_filter(rng, length, reach):
    flags = rng.random(length) < 0.01
    assert_array_equal(pauses.widened(flags, reach), maximum_filter1d(flags, 2 * reach + 1))


def test_levels_leave_out_the_mean_of_each_block():
    signal = np.float32(np.random.default_rng(0).normal(0.1, 0.05, 16_050))
    power = 40 * signal[:16_000].astype(float).reshape(100, 4, 40).var(axis=2).sum(axis=1)
    assert_allclose(pauses.frame_levels(signal), 10 * np.log10(power), atol=1e-3)


@seeded
@given(generators, st.sampled_from([4_000, 4_025, 11_025]))
def test_digital_silence_is_the_zeros_at_the_ends_and_every_long_run(rng, rate):
    lengths = rng.choice([1, 1, 1, 40, *range(rate // 50 - 1, rate // 50 + 4), 700], 12)
    signal = np.repeat(np.float32(rng.integers(-1, 2, 12)), lengths)
    runs = np.split(trimmed := np.trim_zeros(signal), np.flatnonzero(np.diff(trimmed)) + 1)
    expected = np.concatenate([signal[:0], *(run for run in runs if len(run) - 1 < rate / 50)])
    assert_array_equal(clean.drop_digital_silence(signal, rate), expected)


@pytest.mark.parametrize("scale", [1e-25, 1, 32_768, 1e30])
def test_levelling_removes_any_gain_and_offset(scale):
    signal = np.random.default_rng(0).standard_normal(4_001)
    expected = clean.TARGET_RMS * (signal - signal.mean()) / signal.std()
    assert_allclose(clean.levelled(np.float32((signal + 20) * scale)), expected, atol=1e-5)


@pytest.mark.parametrize("value", [0, 0.3])
def test_a_constant_levels_to_zeros(value):
    assert not clean.levelled(np.full(999, value, np.float32)).any()

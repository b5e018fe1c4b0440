"""The smoothing of the speakers' marks, against scipy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from emofactor.speech.speakers import SMOOTHING, _nearest_flagged, _smoothed


@pytest.mark.parametrize("frames", [1, 5, SMOOTHING, 400])
def test_the_moving_average_is_scipys(frames):
    rows = np.random.default_rng(frames).random((frames, 7), np.float32)
    assert_allclose(_smoothed(rows), ndimage.uniform_filter1d(rows, SMOOTHING, axis=0), rtol=1e-6)


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 1])
def test_the_nearest_flagged_frame_is_scipys(share):
    flags = np.random.default_rng(0).random(300) < share
    flags[100] = True
    (expected,) = ndimage.distance_transform_edt(~flags, return_distances=False, return_indices=True)
    assert_array_equal(_nearest_flagged(flags), expected)

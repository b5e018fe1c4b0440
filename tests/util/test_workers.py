from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emofactor.util.workers import Workers


def arrays_of(seed):
    rng = np.random.default_rng(seed)
    return [rng.random(seed % 7, np.float32), rng.random((seed, 40)).T, np.arange(3, dtype=np.int8), rng.random(seed)]


@pytest.mark.parametrize("ahead", [1, 100], ids=["through shared memory", "through the pipe"])
@pytest.mark.parametrize("held", [False, True])
def test_arrays_of_forked_workers_arrive_whole_and_stay_so(held, ahead):
    seeds = [*range(30), *range(30, 0, -1)]  # short results follow long ones in the same slot
    with closing(Workers(2, processes=True)) as workers:
        results = workers.map(arrays_of, seeds, ahead)
        for seed, arrays in zip(seeds, list(results) if held else results, strict=True):
            for ours, expected in zip(arrays, arrays_of(seed), strict=True):
                assert_array_equal(ours, expected, strict=True)
                assert ours.flags.writeable and ours.flags.aligned


def test_an_array_that_is_larger_than_a_slot_arrives_whole(monkeypatch):
    monkeypatch.setattr("emofactor.util.shared_memory.SLOT_BYTES", 1000)
    with closing(Workers(2, processes=True)) as workers:
        for length, ours in zip(range(120, 130), workers.map(np.arange, range(120, 130)), strict=True):
            assert_array_equal(ours, np.arange(length))


def test_two_maps_at_once_get_their_own_results():
    with closing(Workers(2, processes=True)) as workers:
        pairs = list(zip(workers.map(str, range(40)), workers.map(float, range(40)), strict=True))
    assert pairs == [(str(number), float(number)) for number in range(40)]

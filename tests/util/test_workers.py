from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emofactor.util.workers import Workers


def arrays_of(seed):
    rng = np.random.default_rng(seed)
    return [rng.random(seed % 7, np.float32), rng.random((seed, 40)).T, np.arange(3, dtype=np.int8), rng.random(seed)]


@pytest.mark.parametrize("kept", [False, True])
def test_arrays_of_forked_workers_arrive_whole_and_stay_so(monkeypatch, kept):
    """The later ones outgrow a slot; those that are kept use up all slots."""
    monkeypatch.setattr("emofactor.util.handover.SLOT_BYTES", 10_000)
    with closing(Workers(2, processes=True)) as workers:
        results = workers.map(arrays_of, range(60))
        for seed, arrays in enumerate(list(results) if kept else results):
            for ours, expected in zip(arrays, arrays_of(seed), strict=True):
                assert_array_equal(ours, expected, strict=True)
                assert ours.flags.writeable and ours.flags.aligned
    assert seed == 59

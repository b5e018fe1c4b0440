"""The evidence for a run of one emotion, against a plain sum over all runs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from emofactor.models import runs


@pytest.mark.parametrize("count", [1, 3, 20])
def test_it_is_the_sum_over_every_run(count):
    ratios = np.random.default_rng(count).normal(size=(count, 2))
    lengths = range(1, min(count, runs.LONGEST) + 1)
    total = 0
    within = np.zeros_like(ratios)
    for length in lengths:
        prior = runs.GOES_ON**length / sum(runs.GOES_ON**other for other in lengths) / (2 * (count - length + 1))
        for start in range(count - length + 1):
            weight = prior * np.exp(ratios[start : start + length].sum(axis=0) / (1 + runs.CORRELATION * (length - 1)))
            total += weight.sum()
            within[start : start + length] += weight
    found = runs.find_runs(ratios)
    assert found.log_bayes_factor == pytest.approx(np.log(total))
    assert_allclose(found.posteriors, within / total, atol=1e-12)


def test_without_information_there_is_no_evidence_at_any_length():
    assert [runs.find_runs(np.zeros((count, 3))).log_bayes_factor for count in (1, 500)] == pytest.approx([0, 0])

"""How often one random split reaches a published figure."""

import numpy as np

from emofactor.util.arrays import Array, Settings

ROUNDING = 0.05 + 1e-9  # a paper prints one decimal


def reaching(figures: Array, published: float, test_size: float) -> Settings:
    """The count among these splits, and the chance in percent for one more, by Student's prediction interval."""
    from scipy.special import stdtr

    count, reached = len(figures), int((figures >= published - ROUNDING).sum())
    step = 100 / test_size  # a figure moves by whole recordings, so the bar lies halfway between two steps
    gap = figures.mean() - step * (np.ceil((published - ROUNDING) / step) - 0.5)
    spread = figures.std(ddof=1) * np.sqrt(1 + 1 / count)
    chance = stdtr(count - 1, gap / spread) if spread > 1e-9 else reached / count
    return {"splits": count, "reached": reached, "estimate": 100 * float(chance)}

"""The cells of a column, such as sex or age, as a few groups."""

from collections import Counter
from contextlib import suppress

import numpy as np

from emofactor.util.arrays import Array
from emofactor.util.text import label, natural, number

MAX_GROUPS = 20
BANDS = 4
MAX_UNBANDED, MAX_CODES = 5, 12
NOT_GIVEN = "(not given)"


def of_cells(cells: list[str]) -> dict[str, Array]:
    """Each group's name and members, in order; none if there are too many. An empty cell is not given."""
    keys = [label(cell) for cell in cells]
    spelling = dict(zip(reversed(keys), reversed(cells), strict=True))  # the first one
    numbers = {}
    for key in spelling:
        with suppress(ValueError):
            numbers[key] = number(key)
    names = _bands(numbers, Counter(keys))
    names |= {key: spelling[key] for key in sorted(spelling.keys() - numbers.keys() - {""}, key=natural)}
    names |= {"": NOT_GIVEN} if "" in spelling else {}
    order = {name: place for place, name in enumerate(dict.fromkeys(names.values()))}
    if not names.keys() >= spelling.keys() or len(order) > min(MAX_GROUPS, len(cells) / 2):
        return {}
    places = np.array([order[names[key]] for key in keys])
    return {name: places == place for name, place in order.items()}


def _bands(numbers: dict[str, float], counts: Counter[str]) -> dict[str, str]:
    """A name for each number, from the least. Many numbers go into bands with about as many recordings in each."""
    keys = sorted(numbers, key=numbers.__getitem__)
    values = np.repeat([numbers[key] for key in keys], [counts[key] for key in keys])
    distinct = np.unique(values)
    counted = len(distinct) > 1 and (np.diff(distinct) == 1).all()
    if len(distinct) <= MAX_UNBANDED or (counted and distinct[0] in (0, 1) and len(distinct) <= MAX_CODES):
        return {key: _written(numbers[key]) for key in keys}
    if len(distinct) == len(values) and (distinct % 1 == 0).all() and len(values) > MAX_GROUPS:
        return {}  # serial numbers
    tops = np.quantile(values, np.arange(1, BANDS + 1) / BANDS, method="inverted_cdf")
    tops = np.union1d(tops, distinct[-2:-1] if tops[0] == tops[-1] else [])
    lows = distinct[[0, *np.searchsorted(distinct, tops[:-1], side="right")]]
    bands = [" to ".join(dict.fromkeys(map(_written, ends))) for ends in zip(lows, tops, strict=True)]
    return {key: bands[np.searchsorted(tops, numbers[key])] for key in keys}


def _written(value: float) -> str:
    return f"{value:.12g}"

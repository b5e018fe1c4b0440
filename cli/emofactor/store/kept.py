"""Small archives' arrays, kept in memory while a process does many jobs. Every fold reads the same few files."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from emofactor.util.arrays import Array

BUDGET_BYTES, LARGEST_BYTES = 1 << 28, 1 << 26
_arrays: dict[Hashable, Array | None] = {}
_room = [0]
_lock = threading.Lock()


@contextmanager
def keeping() -> Iterator[None]:
    """Workers that are forked meanwhile each keep their own."""
    _room[0] = BUDGET_BYTES
    try:
        yield
    finally:
        _room[0] = 0
        _arrays.clear()


def kept(key: Hashable, size: int, read: Callable[[], Array]) -> Array | None:
    """From its second use on, if there is room. Nothing is evicted: jobs that read in a cycle would never gain."""
    with _lock:
        if key in _arrays and _arrays[key] is None and size <= min(_room[0], LARGEST_BYTES):
            _arrays[key] = read()
            _room[0] -= size
        return _arrays.setdefault(key, None) if _room[0] else None

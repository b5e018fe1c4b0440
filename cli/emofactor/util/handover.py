"""Arrays from forked workers, through memory that they share with their parent.

Through a pipe, frames take half as long to arrive as to compute.
"""

import mmap
import pickle
import weakref
from collections.abc import Callable
from concurrent.futures import Executor
from types import SimpleNamespace
from typing import Any

SLOT_BYTES, ALIGNMENT = 1 << 25, 64
_inherited: list[mmap.mmap] = []


class Slots:
    """Made before the fork. A slot takes memory only as far as it is used."""

    def __init__(self, count: int) -> None:
        self._memory, self._free = [mmap.mmap(-1, SLOT_BYTES) for _ in range(count)], list(range(count))

    def inherit(self) -> None:
        """In each worker."""
        _inherited[:] = self._memory

    def submit(self, pool: Executor, function: Callable[[Any], Any], item: Any) -> Any:
        """A slot is free again when its arrays are no longer used. While none is, results come through the pipe."""
        if not self._free:
            return pool.submit(function, item)
        future = pool.submit(_packed, slot := self._free.pop(), function, item)
        return SimpleNamespace(result=lambda: self._unpacked(slot, *future.result()))

    def _unpacked(self, slot: int, pickled: bytes, spans: list[slice]) -> Any:
        import numpy as np

        weakref.finalize(memory := np.frombuffer(self._memory[slot], np.uint8), self._free.append, slot)
        return pickle.loads(pickled, buffers=[memory[span] for span in spans])


def _packed(slot: int, function: Callable[[Any], Any], item: Any) -> tuple[bytes, list[slice]]:
    spans: list[slice] = []

    def stays_in_pickle(array: pickle.PickleBuffer) -> bool:
        start = -(-spans[-1].stop // ALIGNMENT) * ALIGNMENT if spans else 0
        if (end := start + len(array.raw())) > SLOT_BYTES:
            return True
        _inherited[slot][start:end] = array.raw()
        spans.append(slice(start, end))
        return False

    return pickle.dumps(function(item), 5, buffer_callback=stays_in_pickle), spans

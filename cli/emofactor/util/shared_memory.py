"""Memory through which forked workers hand back arrays. Through a pipe, frames cost up to a third more time."""

import mmap
import pickle
import weakref
from typing import Any, NamedTuple

SLOT_BYTES = 1 << 26  # only what is written takes memory
ALIGNMENT = 64


class Packed(NamedTuple):
    """A result on its way to the parent."""

    pickled: bytes  # with the arrays that did not fit in the slot
    slot: int | None
    spans: list[slice]  # where the others lie in it


class Slots:
    """Make them before the workers are forked. A slot holds one result, and is free again once its arrays are gone."""

    def __init__(self, count: int) -> None:
        self._memory = [mmap.mmap(-1, SLOT_BYTES) for _ in range(count)]
        self._free = list(range(count))

    def reserve(self) -> int | None:
        """In the parent. None if all are in use."""
        return self._free.pop() if self._free else None

    def pack(self, result: Any, slot: int | None) -> Packed:
        """In a worker."""
        spans: list[slice] = []

        def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            start = spans[-1].stop + -spans[-1].stop % ALIGNMENT if spans else 0
            span = slice(start, start + buffer.raw().nbytes)
            if slot is None or span.stop > SLOT_BYTES:
                return True
            self._memory[slot][span] = buffer.raw()
            spans.append(span)
            return False

        return Packed(pickle.dumps(result, protocol=5, buffer_callback=stays_in_pickle), slot, spans)

    def unpack(self, packed: Packed) -> Any:
        """In the parent. The result's arrays are views of the slot."""
        import numpy as np  # some commands need workers, but no arrays

        if packed.slot is None:
            return pickle.loads(packed.pickled)
        whole = np.frombuffer(self._memory[packed.slot], np.uint8)
        weakref.finalize(whole, self._free.append, packed.slot)
        return pickle.loads(packed.pickled, buffers=[whole[span] for span in packed.spans])

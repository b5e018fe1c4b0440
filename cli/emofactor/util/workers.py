"""Ordered maps on threads or processes. Results come in the order of the items, so sums never depend on --nj."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from emofactor.util.errors import UserError
from emofactor.util.shared_memory import Packed, Slots

Item = TypeVar("Item")
HELD_BYTES = 4 << 30  # the most memory that the results of one sum may take together
SPARE_SLOTS = 6  # for results that wait, and for those that the caller still holds
STOPPING = threading.Event()  # tells the other threads that one has failed, or that the user pressed Ctrl-C

_inherited_slots: Slots  # in a worker process


class Workers:
    """Processes suit many short calls, for which threads would queue. One worker is the calling thread."""

    def __init__(self, count: int = 1, processes: bool = False) -> None:
        self.count = count
        self._pool: Executor | None = None
        self._slots: Slots | None = None
        if count > 1 and processes and sys.platform == "linux":  # macOS's system libraries do not survive a fork
            self._slots = Slots(count + SPARE_SLOTS)
            self._pool = ProcessPoolExecutor(
                count,
                multiprocessing.get_context("fork"),
                initializer=_start_worker,
                initargs=(os.getpid(), self._slots),
            )
        elif count > 1:
            self._pool = ThreadPoolExecutor(count)

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        """At most `count + ahead` results are held at a time."""
        pool = self._pool
        if not pool:
            for item in items:
                if STOPPING.is_set():
                    raise CancelledError
                yield function(item)
            return
        window = self.count + ahead
        slots = self._slots
        if not slots:
            yield from in_order(lambda item: pool.submit(function, item), items, window)
            return
        try:
            packed = in_order(lambda item: pool.submit(_packed, function, item, slots.reserve()), items, window)
            yield from map(slots.unpack, packed)
        except BrokenProcessPool as error:
            raise UserError("a worker process died; if memory ran out, lower --nj") from error

    def sum(self, function: Callable[[Item], Any], items: Iterable[Item], size: int = 1) -> Any:
        """Results of `size` bytes each: very large ones leave threads idle rather than fill the memory."""
        most_held = max(2, HELD_BYTES // size)
        results = self.map(function, items, ahead=min(1, most_held - self.count))
        total = next(results)
        for result in results:
            total += result
            del result  # it may be gigabytes, and the next is being made
        return total

    @property
    def local(self) -> "Workers":
        """For work on arrays that are already in this process."""
        return self

    def close(self) -> None:
        if self._pool:
            STOPPING.set()
            self._pool.shutdown(cancel_futures=True)
            STOPPING.clear()


def _packed(function: Callable[[Item], Any], item: Item, slot: int | None) -> Packed:
    return _inherited_slots.pack(function(item), slot)


def _start_worker(parent: int, slots: Slots) -> None:
    global _inherited_slots
    _inherited_slots = slots
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    end_unless(lambda: os.getppid() == parent)


def end_unless(wanted: Callable[[], bool]) -> None:
    """End this process once it is no longer wanted. An orphan would go on holding the work directory's lock."""

    def watch() -> None:
        while wanted():
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], window: int) -> Iterator[Any]:
    """The results of the futures that `submit` returns. At most `window` of them are unread at a time."""
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) >= window:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def in_parts(items: Sequence[Item], parts: int) -> list[Sequence[Item]]:
    """Consecutive parts of nearly equal length; no empty ones."""
    parts = min(parts, len(items))
    return [items[part * len(items) // parts : (part + 1) * len(items) // parts] for part in range(parts)]

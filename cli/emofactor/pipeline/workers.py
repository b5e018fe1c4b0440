"""Ordered maps on one thread or many. Results come in the order of the items, so sums never depend on --nj."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
HELD_BYTES = 4 << 30
STOPPING = threading.Event()  # tells the other threads that one has failed, or that the user pressed Ctrl-C


class Workers:
    """The calling thread alone."""

    count = 1

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        """At most `count + ahead` results are held at a time."""
        for item in items:
            if STOPPING.is_set():
                raise CancelledError
            yield function(item)

    def sum(self, function: Callable[[Item], Any], items: Iterable[Item], size: int = 1) -> Any:
        """Results of `size` bytes each: very large ones leave threads idle rather than fill the memory."""
        results = self.map(function, items, ahead=min(1, max(2, HELD_BYTES // size) - self.count))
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
        pass


class Threads(Workers):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count)

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        return in_order(lambda item: self._pool.submit(function, item), items, self.count + ahead)

    def close(self) -> None:
        STOPPING.set()
        self._pool.shutdown(cancel_futures=True)
        STOPPING.clear()


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], window: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) >= window:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def local_workers(count: int) -> Workers:
    return Threads(count) if count > 1 else Workers()


def in_parts(items: Sequence[Item], parts: int) -> list[Sequence[Item]]:
    """Consecutive parts of nearly equal length; no empty ones."""
    parts = min(parts, len(items))
    return [items[part * len(items) // parts : (part + 1) * len(items) // parts] for part in range(parts)]

"""Ordered maps on threads or processes. Results come in the order of the items, so sums never depend on --nj."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import cycle
from typing import Any, TypeVar

from emofactor.util.errors import UserError

Item = TypeVar("Item")
HELD_BYTES = 4 << 30  # the most memory that the results of one sum may take together
WAITING_RESULTS = 4  # how many finished results can wait in memory files
STOPPING = threading.Event()  # tells the other threads that one has failed, or that the user pressed Ctrl-C


class Workers:
    """Processes suit many short calls, for which threads would queue. One worker is the calling thread."""

    def __init__(self, count: int = 1, processes: bool = False) -> None:
        self.count = count
        self._pool: Executor | None = None
        self._result_files: list[int] = []  # descriptors of files in memory, which forked workers inherit
        if count > 1 and processes and sys.platform == "linux":  # macOS's system libraries do not survive a fork
            self._result_files = [os.memfd_create("result") for _ in range(count + WAITING_RESULTS)]
            self._pool = ProcessPoolExecutor(
                count, multiprocessing.get_context("fork"), initializer=_start_worker, initargs=(os.getpid(),)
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
        try:
            if window <= len(self._result_files):
                yield from self._map_through_files(pool, function, items, window)
            else:
                yield from in_order(lambda item: pool.submit(function, item), items, window)
        except BrokenProcessPool as error:
            raise UserError("a worker process died; if memory ran out, lower --nj") from error

    def _map_through_files(
        self, pool: Executor, function: Callable[[Item], Any], items: Iterable[Item], window: int
    ) -> Iterator[Any]:
        """Results come back in files in memory. Through the pool's pipe, frames cost up to a third more time."""
        files = self._result_files
        self._result_files = []  # another map must not use them, even if this one is abandoned while calls still run
        turns = cycle(files[:window])  # a file has been read before its next turn comes

        def submit(item: Item) -> Future[int]:
            return pool.submit(_write_result, function, item, next(turns))

        for descriptor in in_order(submit, items, window):
            with open(descriptor, "rb", closefd=False) as file:
                file.seek(0)
                yield pickle.load(file)
        self._result_files = files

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
        while self._result_files:
            os.close(self._result_files.pop())


def _write_result(function: Callable[[Item], Any], item: Item, descriptor: int) -> int:
    result = function(item)
    with open(descriptor, "r+b", closefd=False) as file:
        file.seek(0)
        pickle.dump(result, file, protocol=5)  # this protocol writes arrays without copying them first
    return descriptor


def _start_worker(parent: int) -> None:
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

"""The ordered map on forked processes, for work made of many short calls: threads would queue for Python's lock."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from emofactor.errors import UserError
from emofactor.pipeline.workers import Item, Workers, in_order, local_workers


class Processes(Workers):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _follow_parent)

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], ahead: int = 1) -> Iterator[Any]:
        try:
            yield from in_order(lambda item: self._pool.submit(function, item), items, self.count + ahead)
        except BrokenProcessPool as error:
            raise UserError("a worker process died; if memory ran out, lower --nj") from error

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """The parent answers Ctrl-C; and if it is killed, its workers must not live on and hold its lock."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def local_processes(count: int) -> Workers:
    """macOS's system libraries do not survive a fork, so it gets threads."""
    return Processes(count) if count > 1 and sys.platform == "linux" else local_workers(count)

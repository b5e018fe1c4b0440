"""What the jobs of one batch share, such as a shard's decoded audio. Outside a batch nothing is kept."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Value = TypeVar("Value")
_thread = threading.local()


@contextmanager
def batch() -> Iterator[None]:
    outer, _thread.memo = getattr(_thread, "memo", None), {}
    try:
        yield
    finally:
        _thread.memo = outer


def remembered(key: Hashable, compute: Callable[[], Value]) -> Value:
    if (memo := getattr(_thread, "memo", None)) is None:
        return compute()
    if key not in memo:
        memo[key] = compute()
    return memo[key]

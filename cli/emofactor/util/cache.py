"""Results that several jobs need, such as a shard's decoded audio or a training set's Gram matrix."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Cache:
    """A key names everything that its value was computed from, so any jobs may share a cache, in any order.

    Values are kept as long as the cache is. Whoever gets one must not change it.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = compute()
        return self._values[key]

    def __reduce__(self) -> tuple[type, tuple]:
        """Another process starts with an empty one: sending the values would cost more than computing them."""
        return Cache, ()

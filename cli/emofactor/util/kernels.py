"""The decorators of numba kernels. They run without the GIL, and check no bounds."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any

from emofactor.util.resources import user_cache

OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel now. Use this for one that other kernels of its file call."""
    import numba

    numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(user_cache() / "kernels")
    dispatcher = numba.njit(function, **OPTIONS)
    with suppress(RuntimeError):  # no folder can be written, so every process compiles
        dispatcher._cache = _quick_cache()(function)
    return dispatcher


@cache
def _quick_cache() -> type:
    """numba's own imports the whole compiler before it loads a kernel, which needs only the runtime."""
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    class QuickCache(FunctionCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            rtsys.initialize(context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)

    return QuickCache


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel at its first call. Importing numba is slow, and many commands call no kernel."""
    return wraps(function)(lambda *arguments: compiled(function)(*arguments))

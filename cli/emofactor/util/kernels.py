"""The decorators of numba kernels. They run without the GIL, and check no bounds."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from emofactor.util.resources import user_cache

OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel now. Use this for one that other kernels of its file call."""
    import numba

    numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(user_cache() / "kernels")
    try:
        return numba.njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # no folder can be written, so every process compiles
        return numba.njit(function, **OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel at its first call. Importing numba is slow, and many commands call no kernel."""
    return wraps(function)(lambda *arguments: compiled(function)(*arguments))

"""The decorator of every numba kernel."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile without the GIL. numba caches beside the source, else in the user's cache folder, else not at all."""
    try:
        return numba.njit(function, nogil=True, fastmath=True, error_model="numpy", cache=True)  # type: ignore[call-overload]
    except RuntimeError:  # nowhere to write
        return numba.njit(function, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[call-overload]

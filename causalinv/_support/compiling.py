"""How kernels are compiled: cached where a folder is writable, and free of the interpreter's lock."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import register_jitable

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` with numba on its first call. Division by zero gives infinity, as in NumPy."""
    options = {"nogil": True, **_ARITHMETIC, **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return njit(**options)(function)


def hot(function: Callable[..., Any]) -> Any:
    """`compiled`, for a loop that allocates nothing: counting references would cost it dearly."""
    return compiled(function, _nrt=False, no_cfunc_wrapper=True)


def step(function: Callable[..., Any]) -> Any:
    """Paste a small function into the `hot` loops that call it. For other callers it stays plain Python."""
    return register_jitable(_nrt=False, no_cfunc_wrapper=True, forceinline=True, **_ARITHMETIC)(function)

"""How kernels are compiled: cached where a folder is writable, and free of the interpreter's lock."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` with numba on its first call. Division by zero gives infinity, as in NumPy."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}, **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no writable folder for its cache
        return njit(**options)(function)


# For loops that allocate nothing. Counting references to their arrays would cost more than their arithmetic.
hot = partial(compiled, _nrt=False, no_cfunc_wrapper=True)

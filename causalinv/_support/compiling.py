"""How kernels are compiled: cached where a folder is writable, and free of the interpreter's lock."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from causalinv._support.threads import being_compiled, compiling_time

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


class _OptionalCache(FunctionCache):
    """A cache only saves time, so a damaged file or a full disk must cost no more than compiling again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        being_compiled.append(time.thread_time())

    def on_end(self, ended: event.Event) -> None:
        seconds = time.thread_time() - being_compiled.pop()
        if not being_compiled:
            compiling_time.seconds = getattr(compiling_time, "seconds", 0.0) + seconds


event.register("numba:compile", _CompileListener())


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` with numba on its first call. Division by zero gives infinity, as in NumPy."""
    kernel = njit(**{"nogil": True, **_ARITHMETIC, **options})(function)
    with suppress(RuntimeError):  # numba found no writable folder for its cache
        kernel._cache = _OptionalCache(function)
    return kernel


def hot(function: Callable[..., Any]) -> Any:
    """`compiled`, for a loop that allocates nothing: counting references would cost it dearly."""
    return compiled(function, _nrt=False, no_cfunc_wrapper=True)


def step(function: Callable[..., Any]) -> Any:
    """Paste a small function into the `hot` loops that call it. For other callers it stays plain Python."""
    return register_jitable(_nrt=False, no_cfunc_wrapper=True, forceinline=True, **_ARITHMETIC)(function)


def pasted(function: Callable[..., Any]) -> Any:
    """A `step` that one place calls. It is compiled only as part of that caller, which takes less time."""
    return njit(inline="always")(function)

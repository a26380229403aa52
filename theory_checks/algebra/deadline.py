"""A time limit, which long computations consult as they go."""

import signal
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from types import FrameType
from typing import TypeVar

from causalinv._support.errors import InputError, quote
from causalinv._support.threads import compiling_time

# A computation that consults the clock has this many seconds to wind up before it is interrupted.
_GRACE = 2.0

Item = TypeVar("Item")


def _clock() -> float:
    """This thread's processor time but for compiling, so that a busy machine or a first run answers alike."""
    return time.thread_time() - getattr(compiling_time, "seconds", 0.0)


class OutOfTime(Exception):
    """A computation has used up its time."""


class Deadline:
    """A number of seconds from now."""

    def __init__(self, seconds: float) -> None:
        if not isinstance(seconds, Real) or not 0 <= seconds < float("inf"):
            raise InputError(f"The time limit must be a number of seconds, at least 0, not {quote(seconds)}.")
        self._end: float = _clock() + seconds

    @property
    def remaining(self) -> float:
        """The seconds that are left, or 0."""
        return max(self._end - _clock(), 0.0)

    def check(self) -> None:
        """Raise `OutOfTime` if no time is left."""
        if not self.remaining:
            raise OutOfTime

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with a `check` before each."""
        for item in items:
            self.check()
            yield item

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this fraction of the time that is left."""
        return Deadline(self.remaining * fraction)

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Also interrupt code that never consults the clock, such as sympy's.

        That takes a timer signal, which only the main thread has, and not on Windows.
        """
        if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
            yield
            return

        def interrupt(_: int, frame: FrameType | None) -> None:
            callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
            # An import that is cut short can leave a library broken.
            if _clock() > self._end + _GRACE and not any("importlib" in name for name in callers):
                raise OutOfTime

        handler = signal.signal(signal.SIGVTALRM, interrupt)
        timer = signal.setitimer(signal.ITIMER_VIRTUAL, min(self.remaining + _GRACE, 1e6), 0.1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
            signal.signal(signal.SIGVTALRM, signal.SIG_DFL if handler is None else handler)

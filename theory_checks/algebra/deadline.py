"""A budget of time, which long computations consult as they go."""

import time
from numbers import Real

from causalinv._support.errors import InputError, quote


class OutOfTime(Exception):
    """A computation has used up its budget."""


class Deadline:
    """A number of seconds from now.

    They are counted in this thread's processor time, so that a busy machine reaches the same verdicts.
    """

    def __init__(self, seconds: float) -> None:
        if not isinstance(seconds, Real) or not 0 <= seconds < float("inf"):
            raise InputError(f"The budget must be a number of seconds, at least 0, not {quote(seconds)}.")
        self._end: float = time.thread_time() + seconds

    @property
    def remaining(self) -> float:
        """The seconds that are left, or 0."""
        return max(self._end - time.thread_time(), 0.0)

    def check(self) -> None:
        """Raise `OutOfTime` if no time is left."""
        if not self.remaining:
            raise OutOfTime

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this fraction of the time that is left."""
        return Deadline(self.remaining * fraction)

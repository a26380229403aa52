"""What a benchmark is, and how it is timed."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Race:
    """One row of the table: our code beside a peer or a floor, on the same input.

    Each ``benchmarks/bench_*.py`` has a generator ``races()`` that builds an input and yields its races.
    """

    feature: str
    size: str
    ours: Callable[[], object]
    rival_name: str
    # A job to time, or a limit in seconds.
    rival: Callable[[], object] | float
    # The rival's time over ours that we aim for: 2 against a peer, 0.5 against a floor.
    aim: float = 2.0
    # Above 1 when the rival does only a fraction of the job and its time is extrapolated.
    rival_scale: float = 1.0


def within(seconds: float, feature: str, size: str, job: Callable[[], object]) -> Race:
    """A race against a stated limit."""
    return Race(feature, size, job, "a limit", seconds, aim=1)


def best_time(job: Callable[[], object], budget: float = 1.0) -> float:
    """The fastest run within about `budget` seconds. Only a job longer than five budgets runs just once."""
    times: list[float] = []
    while not times or sum(times) < budget or (len(times) == 1 and times[0] < 5 * budget):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def python(*arguments: object) -> Callable[[], object]:
    """A job that starts a new interpreter, as in ``python("-m", "causalinv", "--help")``."""
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)

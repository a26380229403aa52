"""The first run after installing compiles the search and the graph. A second process can take the graph."""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numba.core import event

from causalinv._support.threads import count_workers
from causalinv.data import as_table
from causalinv.graph.learning import learn_around


class _Helper(event.Listener):
    """Starts that process once this one has to compile, which shows that the cache is empty."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, started: event.Event) -> None:
        if self.process is None and count_workers(self.n_jobs) > 1:
            # -P keeps Python from importing the files in the user's folder.
            command = [sys.executable, "-P", "-m", __name__]
            with suppress(OSError):
                self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def compiling_the_graph_meanwhile(n_jobs: int | None) -> Iterator[None]:
    """If the block compiles anything, the graph's kernels are in numba's cache too when it ends."""
    helper = _Helper(n_jobs)
    try:
        with event.install_listener("numba:compile", helper):
            yield
        if helper.process is not None:
            helper.process.wait()
    finally:
        if helper.process is not None:
            helper.process.kill()
            helper.process.wait()


if __name__ == "__main__":
    gc.set_threshold(100_000)
    rows = np.random.default_rng(0).normal(size=(100, 3))
    learn_around(as_table(rows[:, 1:], rows[:, 0], np.arange(100) % 2))

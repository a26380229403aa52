"""Progress that appears once the work proves long: a bar on a screen, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from causalinv._support.threads import being_compiled
from causalinv.output.summary import printable

_QUIET_SECONDS = 1.0
# A log gets its first line after this long, and each further one when the wait has grown by half.
_LOG_SECONDS = 5.0
# Work within other work, or beside it, shows nothing of its own.
_ONE_AT_A_TIME = Lock()


@dataclass
class _Work:
    description: str
    total: float
    done: float = 0.0
    started: float = field(default_factory=time.monotonic)
    finished: Event = field(default_factory=Event)

    def advance(self, amount: float) -> None:
        self.done += amount

    @property
    def label(self) -> str:
        return "Compiling, which later runs skip" if being_compiled else printable(self.description)

    def line(self) -> str:
        """How far the work is, and how long the rest takes at the pace so far."""
        elapsed, share = time.monotonic() - self.started, min(self.done / (self.total or 1), 1)
        estimate = f"; about {_duration(elapsed * (1 / share - 1))} to go" if share else ""
        return f"{self.label}: {share:.0%} after {_duration(elapsed)}{estimate}."


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the work by an amount, out of `total`."""
    work = _Work(description, total)
    if not _ONE_AT_A_TIME.acquire(blocking=False):
        yield work.advance
        return
    # A thread of its own shows that the work goes on even while one step takes long.
    watcher = Thread(target=_watch, args=[work], daemon=True)
    try:
        watcher.start()
        yield work.advance
    finally:
        work.finished.set()
        _ONE_AT_A_TIME.release()
        watcher.join()


def _watch(work: _Work) -> None:
    if work.finished.wait(_QUIET_SECONDS) or sys.stderr is None:
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        while not work.finished.wait(max(_LOG_SECONDS, (time.monotonic() - work.started) / 2)):
            print(work.line(), file=sys.stderr, flush=True)
        return
    # rich would move what is printed meanwhile to the bar's stream, even out of a pipe or a file.
    shares_screen = sys.stdout is not None and sys.stdout.isatty()
    with Progress(console=console, transient=True, redirect_stdout=shares_screen) as bar:
        task = bar.add_task(escape(work.label), total=work.total, completed=int(work.done))
        while not work.finished.wait(0.1):
            bar.update(task, completed=work.done, description=escape(work.label))


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:,.0f} min"

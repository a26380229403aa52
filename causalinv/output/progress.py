"""A progress bar that appears only in a terminal or notebook, and only once the work proves long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount, out of `total`."""
    started, done = time.monotonic(), 0.0
    show: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance(amount: float) -> None:
            nonlocal done, show
            done += amount
            if show is None and time.monotonic() - started > _QUIET_SECONDS:
                show = _open_bar(stack, description, total)
            if show is not None:
                show(done)

        yield advance


def _open_bar(stack: ExitStack, description: str, total: float) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    is_watched = console.is_terminal or console.is_jupyter
    # rich would move what is printed meanwhile to the bar's stream, even out of a pipe or a file.
    shares_screen = sys.stdout is not None and sys.stdout.isatty()
    bar = stack.enter_context(
        Progress(console=console, transient=True, disable=not is_watched, redirect_stdout=shares_screen)
    )
    task = bar.add_task(escape(description), total=total)
    return lambda done: bar.update(task, completed=done)

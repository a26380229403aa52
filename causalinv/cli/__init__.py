"""The ``causalinv`` command. Each subcommand is imported only when it runs."""

import atexit
import gc
import io
import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from causalinv import __version__
from causalinv._support.errors import InputError, on_command_line, quote
from causalinv.output.summary import printable

_COMMANDS = {
    "simulate": ("causalinv.cli.simulate:simulate", "Draw data from a model's environments."),
    "discover": ("causalinv.cli.discover:discover", "Find the causes of a target by invariance (ICP)."),
    "graph": ("causalinv.cli.graph:graph", "Learn the whole causal graph, with probabilities."),
    "fit": ("causalinv.cli.fit:fit", "Fit and compare predictors that should hold in new environments."),
    "predict": ("causalinv.cli.predict:predict", "Apply a saved predictor to new data."),
    "summarise": ("causalinv.cli.summarise:summarise", "Save Moments, to share in place of rows."),
    "verify": ("theory_checks.commands.verify:verify", "Check the thesis's claims, or a model of your own."),
    "design": ("theory_checks.commands.design:design", "Plan the environments that would reveal the causes."),
    "figures": ("theory_checks.commands.figures:figures", "Regenerate the figures."),
    "colored-mnist": ("theory_checks.commands.colored_mnist:colored_mnist", "Train on Colored MNIST."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 130 after Ctrl-C, 143 after SIGTERM."""
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. Looking for garbage among the libraries' objects, as they load and at exit,
        # would take a quarter of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    app = App(
        name="causalinv",
        help="Causal discovery by invariance.",
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(negative=()),
    )
    for order, (name, (function, purpose)) in enumerate(_COMMANDS.items()):
        # The purpose spares the list of commands an import of each. The one that runs shows its docstring.
        app.command(function, name=name, help=None if name in arguments[:1] else purpose, sort_key=order)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may lack α, or a letter of a name
    try:
        with on_command_line(), _unwinding_on_sigterm():
            status = app(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # such as a full disk behind standard output
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        where = f" ({quote(error.filename, 200)})" if error.filename else ""
        print(f"causalinv: {printable(error.strerror or error)}{where}.", file=sys.stderr)
        return 2
    except (InputError, CycloptsError) as error:
        print(f"causalinv: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("causalinv: stopped.", file=sys.stderr)
        return 130


def typed_command() -> str:
    """The command that is running, for a report. It shows the files' names, and not their folders."""
    return shlex.join(["causalinv", *map(_without_folders, sys.argv[1:])])


def _without_folders(argument: str) -> str:
    flag, equals, value = argument.partition("=") if argument.startswith("-") else ("", "", argument)
    # A column such as mg/dl has no folder, and a report's folder may be yet to be made.
    path = Path(value)
    is_path = path.is_absolute() or path.suffix.lower() in (".html", ".htm") or os.path.lexists(path.parent)
    return flag + equals + (path.name if is_path and len(path.parts) > 1 else value)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python on the spot, which would leave scratch files behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)

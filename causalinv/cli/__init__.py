"""The ``causalinv`` command. Each subcommand is imported only when it runs."""

import io
import os
import shlex
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from causalinv import __version__
from causalinv._support.errors import InputError, on_command_line
from causalinv.output.summary import printable

_COMMANDS = {
    "simulate": ("causalinv.cli.simulate:simulate", "Draw data from a model's environments."),
    "discover": ("causalinv.cli.discover:discover", "Find the causes of a target by invariance (ICP)."),
    "fit": ("causalinv.cli.fit:fit", "Fit and compare predictors that should hold in new environments."),
    "predict": ("causalinv.cli.predict:predict", "Apply a saved predictor to new data."),
    "summarise": ("causalinv.cli.summarise:summarise", "Save Moments, to share in place of rows."),
    "verify": ("theory_checks.commands.verify:verify", "Check the thesis's claims, or a model of your own."),
    "design": ("theory_checks.commands.design:design", "Plan the environments that would reveal the causes."),
    "figures": ("theory_checks.commands.figures:figures", "Regenerate the figures."),
    "colored-mnist": ("theory_checks.commands.colored_mnist:colored_mnist", "Train on Colored MNIST."),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 130 after Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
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
        with on_command_line():
            status = app(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, CycloptsError) as error:
        print(f"causalinv: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("causalinv: stopped.", file=sys.stderr)
        return 130


def typed_command() -> str:
    """The command that is running, as a report's reader would type it to repeat it."""
    return shlex.join(["causalinv", *sys.argv[1:]])

"""The one input error, the named warnings, and the wording that their messages share."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

# Not a context variable, since a command's worker threads must see it too.
_is_command_line = False


class InputError(ValueError):
    """The data, a model or an option cannot be used. The message names the cause."""


class CausalinvWarning(UserWarning):
    """The base of every warning that causalinv gives."""


class NoEnvironmentsWarning(CausalinvWarning):
    """A fit was given no environments, so it cannot test invariance."""


def quote(value: object, limit: int = 60) -> str:
    """Show a user's name or value in a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def quote_all(values: Iterable[object], limit: int = 12) -> str:
    """Show several names, and count those past `limit`."""
    items = list(values)
    shown = ", ".join(map(quote, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Build the error for a name that does not exist, with the nearest match or else the choices."""
    choices = [str(choice) for choice in known]
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name)[:200].casefold(), folded, n=1, cutoff=0.5)
    if nearest:
        hint = f" Did you mean {quote(folded[nearest[0]])}?"
    else:
        hint = f" Choose from {quote_all(choices)}." if choices else ""
    return InputError(f"Unknown {kind} {quote(name)}.{hint}")


def check_choice(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse an option's value unless it is one of `known`."""
    if not isinstance(name, str) or name not in known:
        raise unknown(kind, name, known)


@contextmanager
def on_command_line() -> Iterator[None]:
    """While a command runs, messages name flags in place of Python arguments."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def option(name: str, value: object = None, *, flag: str | None = None) -> str:
    """An option as its reader would type it: ``max_size=3`` in Python, ``--max-size 3`` on the command line.

    Without a value, only the option is named. `flag` is for a flag that is not named after the argument.
    """
    if not _is_command_line:
        shown = json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else value
        return f"`{name}`" if value is None else f"{name}={shown}"
    values = [] if value is None or value is True else value if isinstance(value, list) else [value]
    return shlex.join([flag or f"--{name.replace('_', '-')}", *map(str, values)])


def for_caller(*, python: str, command: str) -> str:
    """One of two wordings, for advice that differs by more than the spelling of an option."""
    return command if _is_command_line else python

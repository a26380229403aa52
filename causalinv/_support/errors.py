"""The one input error, the named warnings, and the wording that their messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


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

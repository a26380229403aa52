"""What is wrong with columns, gathered so that one message can name them all."""

from collections.abc import Mapping
from typing import NamedTuple

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.data.options import ReadOptions

_EXPLAINED = 6


class Remedy(NamedTuple):
    """Advice that ends in an option. A value that is a list joins those of other columns."""

    advice: str
    option: str
    value: object = None


class Fault(NamedTuple):
    """What is wrong, to follow the column's name, and the ways out other than leaving the column out."""

    problem: str
    remedies: tuple[Remedy, ...] = ()


def as_category(name: str) -> Remedy:
    return Remedy("For a real category, use", "categorical", [name])


def refuse(faults: Mapping[str, Fault], options: ReadOptions) -> None:
    """Raise one error for all the faults, if there are any."""
    if not faults:
        return
    names = list(faults)
    sentences = [f"Column {quote(name)} {faults[name].problem}." for name in names[:_EXPLAINED]]
    if rest := names[_EXPLAINED:]:
        sentences.append(f"Nor can {quote_all(rest)} be used.")
    remedies = [remedy for fault in faults.values() for remedy in fault.remedies]
    remedies += [
        Remedy("To leave columns out, use", "ignore", [n])
        for n in names
        if n not in (options.target, options.environment)
    ]
    values: dict[tuple[str, str], object] = {}
    for advice, option, value in remedies:
        earlier = values.setdefault((advice, option), value)
        if isinstance(earlier, list) and isinstance(value, list):
            values[advice, option] = list(dict.fromkeys(earlier + value))
    sentences += [f"{advice} {options.remedy(option, value)}." for (advice, option), value in values.items()]
    raise InputError(" ".join(sentences))

"""What is wrong with columns, gathered so that one message can name them all."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.data.options import ReadOptions

_EXPLAINED = 6


class ReadAgain(InputError):
    """The reading must start again, since part of the data misled it.

    The arguments are the columns that hold numbers after all, and a note on each of those to leave out.
    """


class Lessons(NamedTuple):
    """What earlier attempts have shown: see `ReadAgain`."""

    numeric: frozenset[str] = frozenset()
    left_out: Mapping[str, str] = {}


class Remedy(NamedTuple):
    """Advice that ends in an option. A value that is a list joins those of other columns."""

    advice: str
    option: str
    value: object = None


class Fault(NamedTuple):
    """What is wrong, to follow the column's name, and the ways out other than leaving the column out.

    A column `is_idle` if it could tell nothing, as when every row has its own label. It needs no question.
    """

    problem: str
    remedies: tuple[Remedy, ...] = ()
    is_idle: bool = False


def as_cluster(name: str) -> Remedy:
    return Remedy("If rows that share a value are related, use", "cluster", name)


def as_category(name: str) -> Remedy:
    return Remedy("For a real category, use", "categorical", [name])


def as_real(name: str) -> Remedy:
    return Remedy("If the values are real, use", "real", [name])


def refuse(faults: Mapping[str, Fault], options: ReadOptions, among: Collection[str] = ()) -> None:
    """Raise one error for all the faults, if there are any.

    If the user did not choose the variables that these are `among`, idle ones are left out first.
    """
    if not faults:
        return
    idle = [name for name, fault in faults.items() if fault.is_idle and name != options.target]
    if idle and options.takes_all and set(among) - {*idle, options.target}:
        raise ReadAgain(frozenset(), {name: _left_out(name, faults[name], options) for name in idle})
    names = list(faults)
    sentences = [f"Column {quote(name)} {faults[name].problem}." for name in names[:_EXPLAINED]]
    if rest := names[_EXPLAINED:]:
        sentences.append(f"Nor can {quote_all(rest)} be used.")
    remedies = [remedy for fault in faults.values() for remedy in fault.remedies]
    optional = [name for name in names if name not in (options.target, options.environment)]
    remedies += [Remedy("To leave columns out, use", "ignore", [name]) for name in optional]
    values: dict[tuple[str, str], object] = {}
    for advice, option, value in remedies:
        earlier = values.setdefault((advice, option), value)
        if isinstance(earlier, list) and isinstance(value, list):
            values[advice, option] = list(dict.fromkeys(earlier + value))
    sentences += [f"{advice} {options.remedy(option, value)}." for (advice, option), value in values.items()]
    raise InputError(" ".join(sentences))


def _left_out(name: str, fault: Fault, options: ReadOptions) -> str:
    ways = [f"{advice} {options.remedy(option, value)}." for advice, option, value in fault.remedies]
    return " ".join([f"Column {quote(name)} is left out, because it {fault.problem}.", *ways])

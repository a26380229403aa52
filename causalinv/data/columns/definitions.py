"""Columns that are worked out from others, in the simulator's language of equations. Nothing is executed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import fold
from causalinv.data.columns.labels import Place


class Source(NamedTuple):
    """A column that an equation reads: its numbers or, given a `label`, whether a row has that label."""

    position: int
    name: str
    label: str | None = None


class Definition(NamedTuple):
    """A new column, its equation, and what each name in that stands for."""

    name: str
    equation: Any
    sources: Mapping[str, Source]

    def evaluate(self, columns: Mapping[str, Floats], place: Place) -> Floats:
        """Its value in each row, which is missing if a source is."""
        from causalinv.sem.equations.evaluation import Evaluator

        is_complete = np.isnan(list(columns.values())).sum(axis=0) == 0
        known = {name: column[is_complete] for name, column in columns.items()}
        values = np.full(len(is_complete), np.nan)
        with np.errstate(all="ignore"):
            values[is_complete] = Evaluator(self.name, known, "", int(is_complete.sum()))(self.equation)
        for row in np.flatnonzero(is_complete & ~np.isfinite(values))[:1]:
            given = ", ".join(f"{quote(name)} is {column[row]:g}" for name, column in columns.items())
            where = f"{place(row)}, where {given}"
            raise InputError(f"The definition of {quote(self.name)} has no value in {where}.")
        return values


def parse_definitions(
    texts: Sequence[str], names: Sequence[str], find: Callable[[str, Sequence[str]], int]
) -> dict[int, Definition]:
    """Read each "NAME = EQUATION". The new columns are placed after `names`, and may use earlier ones."""
    found, names = {}, list(names)
    for text in texts:
        name, sign, equation = (part.strip() for part in text.partition("="))
        if not (name := name.strip("`")) or not sign or equation.startswith("=") or name[-1] in "<>!":
            raise InputError(f'A definition has the form "NAME = EQUATION", which {quote(text)} has not.')
        if fold(name) in map(fold, names):
            raise InputError(f"There is a column {quote(name)} already. Define one with a new name.")
        try:
            found[len(names)] = _parse(name, equation, names, find)
        except InputError as error:
            raise InputError(f"In the definition of {quote(name)}: {error}") from None
        names.append(name)
    return found


def _parse(name: str, text: str, names: list[str], find: Callable[[str, Sequence[str]], int]) -> Definition:
    # Most tables define nothing, and should not wait for the parser to load.
    from causalinv.sem.equations.parser import parse

    equation, sources = parse(text), {}
    if equation.random_parts() or not equation.names():
        raise InputError("it must be worked out from columns, with no noise.")
    for used in equation.names():
        column, sign, label = (used, "", "") if used in names else used.partition("=")
        position = find(column, names)
        sources[used] = Source(position, names[position], label if sign else None)
    return Definition(name, equation, sources)


def ancestors(position: int, defined: Mapping[int, Definition]) -> set[int]:
    """The columns that this one is worked out from, directly or not."""
    found = {position}
    for own in reversed(list(defined)):
        if own in found:
            found |= {source.position for source in defined[own].sources.values()}
    return found - {position}

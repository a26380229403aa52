"""Which column of a sheet is the target, which holds the environments, and which are predictors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from causalinv._support.errors import InputError, for_caller, quote, quote_all, unknown
from causalinv.core.encoding import check_distinct, check_names
from causalinv.data.columns.cells import as_number, as_text, fold
from causalinv.data.columns.definitions import Definition, ancestors, parse_definitions
from causalinv.data.limits import check_size
from causalinv.data.options import ReadOptions

# What pandas, polars and Dask call an index that has been saved and read back.
_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")


class UnknownColumn(InputError):
    """An option names a column that the header lacks."""


@dataclass(frozen=True)
class Roles:
    """Positions in a row.

    Attributes
    ----------
    names
        Every column's name.
    variables
        The predictors and, last, the target if there is one, by what the user calls them.
    categorical
        The columns that the user calls labels.
    labelled
        Those, and the environment's unless it is cut into bins: the columns that are never numbers.
    real
        The columns that the user vouches for.
    missing
        By column, the cells that the user says are missing.
    unnamed
        The columns that would be predictors if they had a name. They must be empty.
    side
        The side columns, such as the clusters', by role.
    defined
        The columns that are worked out from others. Their positions follow those of `names`.
    """

    names: list[str]
    variables: dict[str, int]
    target: int | None
    environment: int | None
    categorical: frozenset[int]
    labelled: frozenset[int]
    real: frozenset[int]
    missing: dict[int, list[str]]
    unnamed: list[int]
    side: dict[str, int]
    defined: dict[int, Definition]

    @classmethod
    def of(cls, header: list[str], options: ReadOptions, source: str) -> "Roles":
        """Find the columns that `options` name."""
        defined = parse_definitions(options.define, header, partial(_find_column, source=source))
        names = [*header, *(definition.name for definition in defined.values())]

        def find(name: str) -> int:
            return _find_column(name, names, source)

        target = None if options.target is None else find(options.target)
        environment = None if options.environment is None else find(options.environment)
        ignored = {p for name in options.ignore for p in _matches(name, names) or [find(name)]}
        named = options.side
        if options.event is not None and _matches(options.event, names):  # an = may be part of a name
            named["event"] = options.event
        side = {role: find(name) for role, name in named.items()}
        for role, position in {"environment": environment, **side}.items():
            if target is not None and position == target:
                raise InputError(f"The target and the {role} are the same column, {quote(options.target)}.")
        taken = {target, environment, *side.values(), *ignored}
        if target is not None:  # what is tied to the target by a formula would explain it all too well
            outcome = [target, side.get("event", target)]
            tied = {p for own in outcome for p in (own, *ancestors(own, defined))}
            taken |= tied | {p for p in defined if tied & ancestors(p, defined)}
        others = [p for p in range(len(names)) if p not in taken]
        unnamed = []
        if options.predictors is not None:
            pairs = [(name, p) for name in options.predictors if (p := find(name)) not in ignored]
        elif options.is_picked:
            pairs = [(names[p], p) for p in others]
        else:
            pairs = [(names[p], p) for p in others if names[p] and not _INDEX_NAME.fullmatch(names[p])]
            first_named = next((position for position, name in enumerate(names) if name), 0)
            unnamed = [p for p in others if not names[p] and p > first_named]
        if any(position == environment for _, position in pairs):
            raise InputError(f"The environment {quote(options.environment)} cannot also be a predictor.")
        check_size(len(pairs) + 1)
        check_names([names[p] for _, p in pairs], None if target is None else names[target])
        pairs += [] if target is None else [(str(options.target), target)]
        if not (chosen := dict(pairs)):
            raise InputError(f"{source or 'The frame'} has no column but the environment's.")
        check_distinct([name for name, _ in pairs])
        categorical = frozenset(map(find, options.categorical))
        labelled = categorical if environment is None or options.bins else categorical | {environment}
        labelled |= {side["cluster"]} if "cluster" in side else set()
        missing: dict[int, list[str]] = {}
        for name, cell in map(_column_and_cell, options.missing):
            # A number that marks a missing measurement may well be some environment's label.
            anywhere = [*chosen.values()] + [environment] * (as_number(cell, ".") is None)
            anywhere += [own.position for each in defined.values() for own in each.sources.values()]
            for position in [find(name)] if name else dict.fromkeys(anywhere):
                missing.setdefault(position, []).append(cell)  # type: ignore[arg-type]
        real = frozenset(map(find, options.real))
        return cls(
            header, chosen, target, environment, categorical, labelled, real, missing, unnamed, side, defined
        )

    @property
    def sources(self) -> dict[str, int]:
        """The columns that definitions read."""
        return {own.name: own.position for each in self.defined.values() for own in each.sources.values()}

    @property
    def used(self) -> list[int]:
        """The columns to read."""
        wanted = [*self.variables.values(), self.environment, *self.side.values(), *self.sources.values()]
        return [p for p in dict.fromkeys(wanted) if p is not None and p not in self.defined]

    @property
    def vouched(self) -> frozenset[str]:
        """The variables that the user vouches for."""
        return frozenset(name for name, position in self.variables.items() if position in self.real)

    def like(self, first: "Roles", sources: str) -> "Roles":
        """These roles with the first sheet's order and spelling of the variables, which must be the same."""
        spelling = {fold(name): name for name in first.variables if name not in self.variables}
        own = {
            name if name in first.variables else spelling.pop(fold(name), name): position
            for name, position in self.variables.items()
        }
        if unshared := sorted(own.keys() ^ first.variables.keys()):
            raise InputError(
                f"Only one of {sources} has {quote_all(unshared)}. Every environment needs the same columns."
            )
        return replace(self, variables={name: own[name] for name in first.variables})


def _column_and_cell(item: str) -> tuple[str, str]:
    """Split age=999. The cell may be one like <=5."""
    found = re.fullmatch(r"(.*[^<>])=(.*)", item, re.DOTALL)
    return (found[1], found[2]) if found else ("", item)


def _find_column(name: str, names: Sequence[str], source: str) -> int:
    """The one column that a name means: as it is spelt, or else in any letter case and spacing."""
    found = _matches(name, names)
    if not found:
        if "," in name and all(_matches(part, names) for part in name.split(",")):
            way = for_caller(python="in a list", command="with spaces")
            raise InputError(f"Separate the names in {quote(name)} {way}, not commas.")
        known = [known for known in names if known]
        problem = str(unknown("column", name, known)).removesuffix(f" Choose from {quote_all(known)}.")
        raise UnknownColumn(f"{problem} The header of {source or 'X'} has {quote_all(known) or 'no names'}.")
    if len(found) > 1:
        columns = " and ".join(str(position + 1) for position in found)
        raise InputError(
            f"Columns {columns} of {source} are all named {quote(name)}. Give each its own name."
        )
    return found[0]


def _matches(name: str, names: Sequence[str]) -> list[int]:
    if name in names:
        return [position for position, known in enumerate(names) if known == name]
    wanted = fold(as_text(name))
    return [position for position, known in enumerate(names) if known and fold(known) == wanted]

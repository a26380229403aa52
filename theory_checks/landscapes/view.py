"""What a landscape hands to its drawing."""

from collections.abc import Callable
from typing import NamedTuple

from causalinv._support.arrays import Floats


class Mark(NamedTuple):
    """A point to label, in the landscape's coordinates."""

    name: str
    point: Floats


class View(NamedTuple):
    """The parts of a `Landscape` of the same names."""

    title: str
    labels: tuple[str, ...]
    penalty_weight: float
    ridge: float
    alpha: float
    axes: tuple[Floats, ...]
    values: dict[str, Floats]
    at: Callable[[Floats], dict[str, Floats]]
    solutions: Floats
    invariant_representations: Floats
    poles: Floats
    marks: list[Mark]

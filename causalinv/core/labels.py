"""Labels of environments and categories, which may be of any type."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from causalinv._support.arrays import Ints

MAX_LEVELS = 200


def label_order(labels: Sequence[Hashable]) -> list[int]:
    """The positions that sort labels of any types: numbers by value, then the rest as text."""

    if set(map(type, labels)) in ({int}, {str}):
        return sorted(range(len(labels)), key=labels.__getitem__)  # type: ignore[arg-type]

    def key(position: int) -> tuple[bool, Any, str]:
        label = labels[position]
        is_number = isinstance(label, Real)
        return not is_number, label if is_number else str(label), type(label).__name__

    return sorted(range(len(labels)), key=key)


def in_order(labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Labels of any types, sorted."""
    found = list(labels)
    return tuple(found[position] for position in label_order(found))


def level_columns(variable: str, levels: Sequence[Hashable]) -> list[str]:
    """The names of a categorical variable's columns."""
    return [f"{variable}={level}" for level in levels[1:]]


def positions_of(labels: Sequence[Hashable], known: Sequence[Hashable]) -> Ints:
    """Each label's position in `known`, or −1. One more −1 ends it, so that the code −1 maps to itself."""
    position_of = {label: position for position, label in enumerate(known)}
    return np.array([*(position_of.get(label, -1) for label in labels), -1])

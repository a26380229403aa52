"""The environments that a design may add to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalinv._support.errors import InputError
from causalinv.sem import SEM, Model

# For each variable that an environment changes, its "scale", "shift" or "do", as in a model file.
Changes = dict[str, dict[str, float]]

_PROBED_ROWS = 2000
_MOST_LEVELS = 10
_NOISE_FACTOR = 3.0
_HELD_SHARE = 0.4
_SHIFT_IN_SDS = 2.0
_STRONG, _ANY_STRENGTH = 0.6, 0.2


class Plan(NamedTuple):
    """What a search came to: "found", "impossible" or "undecided", why, and the environments to add."""

    status: str
    reason: str
    changes: Sequence[Changes] = ()
    is_fewest: bool = False


@dataclass
class Experiments:
    """Interventions on the `allowed` variables of a model's first environment, `at_once` at a time."""

    model: Model
    allowed: Sequence[str]
    at_once: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.base: SEM = next(iter(self.model.environments.values()))
        rows = self.base.sample_array(_PROBED_ROWS, 0, include_hidden=True)
        self._columns = dict(zip(self.base.nodes, rows.T, strict=True))

    def count_for(self, variables: Sequence[str]) -> int:
        """The environments that it takes to change each of `variables` once."""
        return -(-len(variables) // self.at_once)

    def spread(self, variables: Sequence[str], *, shifts: bool = True) -> list[Changes]:
        """Strong changes to each of `variables` once, shared evenly among as few environments as possible."""
        count = self.count_for(variables)
        return [{v: self._change(v, shifts, _STRONG) for v in variables[i::count]} for i in range(count)]

    def generic(self, count: int, at_once: int | None = None, *, holds: bool = False) -> list[Changes]:
        """Random changes to the allowed variables in turn. With `holds`, some cut a variable's edges."""
        size, order = min(at_once or self.at_once, len(self.allowed)), self.rng.permutation(len(self.allowed))
        turns = order[np.arange(count * size).reshape(count, size) % len(order)]

        def change(name: str) -> dict[str, float]:
            if holds and self.rng.random() < _HELD_SHARE:
                return {"do": float(f"{self.rng.choice(self._columns[name]):.3g}")}
            return self._change(name, True, _ANY_STRENGTH)

        return [{self.allowed[i]: change(self.allowed[i]) for i in sorted(turn)} for turn in turns]

    def unrestricted(self, count: int) -> list[Changes]:
        """Random shifts, scales and holds of all allowed variables, which stand for all such changes."""
        return self.generic(count, len(self.allowed), holds=True)

    def labels(self, count: int) -> list[str]:
        """Names for new environments."""
        taken = set(map(str, self.model.environments))
        names = (f"new {number}" for number in range(1, count + len(taken) + 1))
        return [name for name in names if name not in taken][:count]

    def extended(self, changes: Sequence[Changes]) -> Model:
        """The model with these environments after its own."""
        added = {}
        for label, own in zip(self.labels(len(changes)), changes, strict=True):
            sem = self.base
            for kind in ("scale", "shift", "do"):
                sem = getattr(sem, kind)({name: how[kind] for name, how in own.items() if kind in how})
            added[label] = sem
        return replace(self.model, environments={**self.model.environments, **added})

    def _change(self, name: str, shifts: bool, weakest: float) -> dict[str, float]:
        """Sizes are random, from the share `weakest` of the largest up: equal ones are apt to cancel."""
        values, counts = np.unique(self._columns[name], return_counts=True)
        if 1 < len(values) <= _MOST_LEVELS:
            # A shift would give a coded variable values that mean nothing.
            return {"do": float(values[counts.argmin()] if weakest == _STRONG else self.rng.choice(values))}
        widening, size = self.rng.uniform(weakest, 1, 2).tolist()
        change = {"scale": round(1 + (_NOISE_FACTOR - 1) * widening, 2)}
        try:
            self.base.scale({name: 2})
        except InputError:
            change = {}
        if shifts or not change:
            amount = self.rng.choice([-1, 1]) * _SHIFT_IN_SDS * size * (self._columns[name].std() or 1)
            change["shift"] = float(f"{amount:.2g}")
        return change

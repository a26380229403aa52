"""Running a model's equations on random noise."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Integral
from typing import Any

import numpy as np

from causalinv.arrays import Floats
from causalinv.errors import InputError, quote
from causalinv.sem.expressions import Call, Constant, Expression, Name, Noise, PythonCall, Sum
from causalinv.sem.functions import FUNCTIONS
from causalinv.sem.limits import MAX_CELLS, check_limit
from causalinv.sem.mechanism import Mechanism, blaming, equation_of
from causalinv.sem.noise import rescale

RandomState = int | np.random.Generator | np.random.RandomState | np.random.SeedSequence | None

# A thread's share of the noise at a time; a smaller sample is not worth a thread.
_TASK_CELLS = 1 << 18
# Parents are added a slice at a time, so that the scratch space stays in cache.
_SLICE_ROWS = 1 << 15


def as_generator(random_state: RandomState) -> np.random.Generator:
    """A generator of its own for a seed, or the one given. NumPy's global state is never used."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**32, size=4, dtype=np.uint64))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number from 0 up, not {quote(random_state)}.") from None


def as_seed(random_state: RandomState) -> str:
    """The text from which every noise stream of one sample derives."""
    if isinstance(random_state, Integral) and random_state >= 0:
        return hex(random_state)
    return as_generator(random_state).bytes(16).hex()


def check_count(value: object, what: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"The number of {what} must be a whole number from {least} up, not {quote(value)}.")
    return int(value)


def allocate(variables: int, rows: int) -> Floats:
    """Room for a sample, one variable after another."""
    check_limit("The sample", variables * rows, "numbers", MAX_CELLS)
    try:
        return np.empty((variables, rows))
    except MemoryError:
        raise InputError(f"{rows:,} rows of {variables:,} variables do not fit in memory.") from None


def run_equations(mechanisms: Mapping[str, Mechanism], columns: Mapping[str, Floats], seed: str) -> None:
    """Fill `columns` from `mechanisms`, which are in causal order.

    Each noise term has its own stream, named by the seed, the variable and the term's place in the equation.
    So an intervention leaves all other noise as it was, and the number of threads changes nothing.
    """
    rows = len(next(iter(columns.values())))
    draws = [_Draw(node, mechanism, columns, seed, rows) for node, mechanism in mechanisms.items()]
    scratch = np.empty(min(rows, _SLICE_ROWS))
    with np.errstate(all="ignore"):
        for draw in _with_noise(draws, max(_TASK_CELLS // rows, 1)):
            with blaming(equation_of(draw.node)):
                draw.add_parents(scratch)


def _with_noise(draws: Sequence["_Draw"], per_task: int) -> Iterator["_Draw"]:
    """Yield each variable once its noise is in place, while threads draw that of later ones."""

    def start(batch: Sequence[_Draw]) -> Sequence[_Draw]:
        with np.errstate(all="ignore"):
            for draw in batch:
                draw.start_with_noise()
        return batch

    if len(draws) <= per_task:
        yield from start(draws)
        return
    pool = ThreadPoolExecutor(_usable_cores())
    try:
        for batch in pool.map(start, (draws[i : i + per_task] for i in range(0, len(draws), per_task))):
            yield from batch
    finally:
        pool.shutdown(cancel_futures=True)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Evaluator:
    """Works out parts of one variable's equation, given the columns of its parents."""

    node: str
    columns: Mapping[str, Floats]
    seed: str
    rows: int

    def __call__(self, expression: Expression) -> Any:
        values = [self(argument) for argument in expression.arguments]
        match expression:
            case Constant(value):
                return np.float64(value)
            case Name(name):
                return self.columns[name]
            case Sum(_, weights):
                return sum(float(weight) * value for weight, value in zip(weights, values, strict=True))
            case Call(function):
                return FUNCTIONS[function].floats(*values)
            case Noise(family, _, slot):
                family.check(*values)
                family.fill(self.stream(slot), out := np.empty(self.rows), *values)
                return out
            case PythonCall():
                return self._call_python(expression, values)
        raise TypeError(expression)

    def stream(self, slot: int | str) -> np.random.Generator:
        key = blake2b(ascii((self.seed, self.node, slot)).encode(), digest_size=16).digest()
        return np.random.Generator(np.random.SFC64(np.frombuffer(key, "<u4")))

    def _call_python(self, call: PythonCall, values: list[Any]) -> Floats:
        # Copies, so that a callable that works in place cannot change its parents.
        given: dict[str, Any] = {
            name: value.copy() for name, value in zip(call.keywords, values, strict=True)
        }
        given |= {name: self.stream("") if name == "rng" else self.rows for name in call.supplied}
        result = np.asarray(call.function(**given))
        is_one_draw = result.ndim == 0 and "rng" in call.supplied
        if result.dtype.kind not in "biuf" or result.shape not in ((), (self.rows,)) or is_one_draw:
            found = f"{result.dtype} of shape {result.shape}"
            raise InputError(f"the callable must return {self.rows:,} numbers, but returned {found}.")
        return result.astype(float, copy=False)


class _Draw:
    """One variable's column, filled in two steps: first what needs no parents, then the rest."""

    def __init__(
        self, node: str, mechanism: Mechanism, columns: Mapping[str, Floats], seed: str, rows: int
    ) -> None:
        self.node, self.mechanism, self.columns = node, mechanism, columns
        self.evaluate = Evaluator(node, columns, seed, rows)

    def start_with_noise(self) -> None:
        out, noises = self.columns[self.node], iter(self.mechanism.noises.items())
        if not self.mechanism.noises:
            out[:] = float(self.mechanism.intercept)
            return
        first, weight = next(noises)
        first.family.fill(self.evaluate.stream(first.slot), out, *map(self.evaluate, first.arguments))
        rescale(out, float(self.mechanism.intercept), float(weight))
        for noise, weight in noises:
            out += float(weight) * self.evaluate(noise)

    def add_parents(self, scratch: Floats) -> None:
        out = self.columns[self.node]
        parents = [(self.columns[name], float(weight)) for name, weight in self.mechanism.weights.items()]
        for start in range(0, len(out), _SLICE_ROWS):
            part = out[start : start + _SLICE_ROWS]
            for column, weight in parents:
                part += np.multiply(column[start : start + _SLICE_ROWS], weight, out=scratch[: len(part)])
        for term, weight in self.mechanism.others.items():
            out += float(weight) * self.evaluate(term)
        if not np.isfinite(out).all():
            raise InputError(
                "some values are infinite or undefined, as after an overflow, a division by zero, "
                "or the log or root of a negative number."
            )

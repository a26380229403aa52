"""An expression's value in each row of a sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.sem.equations.expressions import Call, Constant, Expression, Name, Noise, PythonCall, Sum
from causalinv.sem.equations.functions import FUNCTIONS
from causalinv.sem.streams import own_stream, stream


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
                family.fill(stream(self.seed, self.node, slot), out := np.empty(self.rows), *values)
                return out
            case PythonCall():
                return self._call_python(expression, values)
        raise TypeError(expression)

    def _call_python(self, call: PythonCall, values: list[Any]) -> Floats:
        # Copies, so that a callable that works in place cannot change its parents.
        given: dict[str, Any] = {
            name: value.copy() for name, value in zip(call.keywords, values, strict=True)
        }
        given |= {
            name: own_stream(self.seed, self.node) if name == "rng" else self.rows for name in call.supplied
        }
        result = np.asarray(call.function(**given))
        is_one_draw = result.ndim == 0 and "rng" in call.supplied
        if result.dtype.kind not in "biuf" or result.shape not in ((), (self.rows,)) or is_one_draw:
            found = f"{result.dtype} of shape {result.shape}"
            raise InputError(f"the callable must return {self.rows:,} numbers, but returned {found}.")
        return result.astype(float, copy=False)

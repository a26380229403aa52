"""A model as the tables of its TOML file."""

from collections.abc import Mapping
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv.sem.equations.expressions import Constant, Noise, PythonCall
from causalinv.sem.equations.functions import has_symbols
from causalinv.sem.equations.noise import ScipyNoise
from causalinv.sem.equations.printing import to_text
from causalinv.sem.model import SEM


def model_tables(base: SEM, environments: Mapping[Any, SEM]) -> dict[str, Any]:
    """The base model, and for each environment the parameters and equations that differ from it."""
    parameters, equations = _parameters(base), _equations(base)
    known, changes = parameters | equations, {}
    for label, sem in environments.items():
        own = _parameters(sem) | _equations(sem)
        if own.keys() != known.keys() or set(sem.hidden) != set(base.hidden) or str(label) in changes:
            raise InputError(
                f"A model file cannot hold environment {quote(label)}: each needs a label of its own, "
                "and the model's variables and parameters."
            )
        changes[str(label)] = {name: value for name, value in own.items() if value != known[name]}
    return {
        "hidden": [*base.hidden],
        "parameters": parameters,
        "equations": equations,
        "environments": changes,
    }


def _parameters(sem: SEM) -> dict[str, Any]:
    for name, value in sem.parameters.items():
        if has_symbols(value) or hasattr(value, "support"):
            raise InputError(f"A model file cannot hold the parameter {quote(name)}, which is no number.")
    return {
        name: value if isinstance(value, int | float) else to_text(Constant(value))
        for name, value in sem.parameters.items()
    }


def _equations(sem: SEM) -> dict[str, str]:
    sem.require_numbers()
    for node in sem.nodes:
        for part in sem.mechanism(node).source.walk():
            if isinstance(part, PythonCall) or (
                isinstance(part, Noise) and isinstance(part.family, ScipyNoise)
            ):
                raise InputError(f"A model file holds only text, and {quote(node)} needs a Python object.")
        if "`" in node:
            raise InputError(f"A model file cannot hold the name {quote(node)}, which has a backtick.")
    return dict(sem.equations)

"""Fitted equations as a model that can be simulated, checked and intervened on."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.core.labels import in_order, level_columns
from causalinv.core.moments import Moments
from causalinv.graph.effects.regressions import Equation
from causalinv.graph.score.mechanism import LINEAR, RANKED
from causalinv.graph.score.variables import Variables
from causalinv.sem import SEM, Model
from causalinv.sem.equations.expressions import Call, Constant, Expression, Name, Noise, Sum
from causalinv.sem.equations.noise import Bernoulli, Categorical, Normal


def fitted_model(
    moments: Moments,
    data: Variables,
    equations: Mapping[int, tuple[Sequence[int], Equation]],
    target: str | None,
    remarks: Sequence[str],
) -> Model:
    """`equations` gives each variable its parents and its fit. A category's values are 0, 1, … by level."""
    terms: dict[str, Expression] = {column: Name(column) for column in data.columns}
    for name, levels in moments.levels.items():
        for code, column in enumerate(level_columns(name, levels), start=1):
            terms[column] = Name(name) if len(levels) == 2 else Call("==", (Name(name), Constant(code)))
    usual: dict[str, Expression] = {}
    changes: dict[Hashable, dict[str, Expression]] = {label: {} for label in in_order(data.environments)}
    for name in (name for name in moments.variables if name in data.names):
        child = data.names.index(name)
        parents, equation = equations[child]
        inputs = [terms[data.columns[column]] for column in data.columns_of(parents)]
        usual[name] = _expression(moments, data, child, inputs, equation, int(equation.is_changed.argmin()))
        for e in np.flatnonzero(equation.is_changed).tolist():
            changes[data.environments[e]][name] = _expression(moments, data, child, inputs, equation, e)
    codes = [
        f"{name} is coded {', '.join(f'{code} = {level}' for code, level in enumerate(levels))}."
        for name, levels in moments.levels.items()
        if name in usual
    ]
    sem = SEM(usual)
    description = " ".join(["Learned from data by CausalGraph.", *remarks, *codes])
    return Model(sem, {label: sem.replace(own) for label, own in changes.items()}, target, description)


def _expression(
    moments: Moments, data: Variables, child: int, inputs: list[Expression], equation: Equation, e: int
) -> Expression:
    name, columns = data.names[child], data.columns_of([child])
    slopes, levels = equation.slopes[e].T, equation.levels[e]
    spread = data.scales[columns[0]] * 1e-6
    # Six digits are more than the data know, but a mean far from 0, such as a timestamp's, uses some up.
    digits = min(6 + int(np.log10(np.abs(data.centres / data.scales).max() + 1)), 17)

    def rounded(value: float, negligible: float = 0.0) -> float:
        return float(f"{value:.{digits}g}") if abs(value) > negligible else 0.0

    if data.links[columns[0]] == RANKED:
        raise InputError(
            f"A model file has no equation for {quote(name)}, a survival time or ordinal target."
        )
    if data.links[columns[0]] == LINEAR and len(columns) == 1:
        level, sd = rounded(levels[0], spread), rounded(equation.sds[e], spread)
        noise = Noise(Normal(), (Constant(level), Constant(sd)), 0) if sd else Constant(level)
        return Sum((*inputs, noise), (*map(rounded, slopes[0]), 1))
    scores = [
        Sum((*inputs, Constant(rounded(level))), (*map(rounded, own), 1))
        for own, level in zip(slopes, levels, strict=True)
    ]
    if len(moments.levels.get(name, ())) <= 2:
        draw: Expression = Noise(Bernoulli(), (Call("sigmoid", (scores[0],)),), 0)
        low, high = moments.binary[data.columns[columns[0]]]
        return draw if (low, high) == (0, 1) else draw * rounded(high - low) + rounded(low)
    weights = {
        data.columns[column]: Call("exp", (score,)) for column, score in zip(columns, scores, strict=True)
    }
    total = Sum((Constant(1), *weights.values()), (1,) * (len(weights) + 1))
    shares = [weights.get(column, Constant(0)) for column in level_columns(name, moments.levels[name])]
    return Noise(Categorical(), tuple(share / total for share in (Constant(1), *shares)), 0)

"""The predictor that IRM's is compared with, from a user's names or weights."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError, quote_all, unknown
from causalinv.core.risks import Risks
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.equations.mechanism import as_number
from theory_checks.findings import show_set
from theory_checks.sampling_error import dispersions

CAUSAL = "the causal predictor"
REFERENCE = "the reference predictor"


def best_on(
    risks: Risks, features: Floats, start: Floats | None = None, shares: Floats | None = None
) -> Floats:
    """The predictor with the lowest summed risk that differs from `start` along the rows of `features`."""
    origin = np.zeros(risks.dimension)
    shares = np.ones(len(risks.values(origin))) if shares is None else shares
    sizes = np.sqrt(np.einsum("ki,ij,kj->k", features, risks.hessian(origin, shares), features))
    axes = features[sizes > 0].T / sizes[sizes > 0]
    return risks.descend(shares, origin if start is None else start, axes)[0]


def read_reference(
    reference: Sequence[Any], variables: Mapping[str, Sequence[int]] | Sequence[str]
) -> tuple[list[int], list[Fraction], str]:
    """The columns that a user's reference may use, its weights if they were given, and a description."""
    if not isinstance(variables, Mapping):
        variables = {name: (i,) for i, name in enumerate(variables)}
    entries = [reference] if isinstance(reference, str) else list(reference)
    if all(isinstance(entry, str) and entry in variables for entry in entries):
        columns = [column for name in dict.fromkeys(entries) for column in variables[name]]
        return columns, [], f"the best predictor from {show_set(dict.fromkeys(entries))} alone"
    weights, width = [], sum(map(len, variables.values()))
    for entry in entries:
        try:
            weights.append(Fraction(as_rational(as_number(entry))))
        except InputError:
            if not (isinstance(entry, str) and entry in variables):
                raise unknown("predictor", entry, variables) from None
    if not len(weights) == len(entries) == width:
        names = quote_all(variables)
        raise InputError(f"A reference names some predictors, or gives {width} weights for {names}.")
    return [], weights, "the predictor that was given"


def fit_reference(
    risks: Risks, reference: Sequence[Any] | None, variables: Mapping[str, Sequence[int]] | Sequence[str]
) -> tuple[Floats | None, str]:
    """The reference's weights, of which any intercept is always fitted, and its description."""
    if reference is None:
        return None, REFERENCE
    columns, weights, description = read_reference(reference, variables)
    width = sum(map(len, variables.values())) if isinstance(variables, Mapping) else len(variables)
    start = np.pad(np.array(weights, dtype=float), (0, risks.dimension - len(weights)))
    features = np.eye(len(start))[[*columns, *range(width, len(start))]]
    if risks.counts is None:
        return best_on(risks, features, start), description
    first = best_on(risks, features, start, risks.counts / risks.counts.sum())
    # Unless each environment weighs by its precision, a noisy one's error makes a quiet one reject the fit.
    shares = risks.counts / dispersions(risks, risks.values(first))
    return best_on(risks, features, first, shares / shares.sum()), description

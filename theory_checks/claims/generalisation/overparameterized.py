"""Section 3.6.1: invariance when a model can fit every training row."""

import numpy as np
import sympy

from causalinv._support.arrays import Floats
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, trials
from theory_checks.claims.symbolic import SymbolicRisk, gradient, symbols
from theory_checks.experiments.overparameterized import has_stable_slope

_CAUSES, _ROWS = 200, 40


@claim(
    "overparameterized",
    source="Section 3.6.1",
    statement="With fewer rows than features, the least-norm fit relies on a spurious effect of the target. "
    "If that effect's correlation takes few rows to estimate, invariance can detect it and discard it, and "
    "a fit to the rest generalises far better.",
    hypotheses="Y = β_H·H exactly, and Z = β_Z(e)·Y + small noise, with β_Z large. It is offered as a "
    "belief.",
    reading="The thesis names no method. The check discards each column whose slope on Y differs between two "
    "environments by a t test, and then takes the least-norm fit. The test risk is where β_Z changes sign.",
    is_belief=True,
)
def check(slopes: tuple[float, float] = (10, 20)) -> Checks:
    # One row per environment of (H1, H2, Z), where Y = H1 + H2 and β_Z is 10 and 20.
    rows, targets = sympy.Matrix([[1, 2, 30], [3, -1, 40]]), sympy.Matrix([3, 2])
    interpolator, v = rows.gauss_jordan_solve(targets)[0], symbols("v", 3)
    risks = [SymbolicRisk(rows[e, :].T * rows[e, :], rows[e, :].T * y, y**2) for e, y in enumerate(targets)]
    on_line = dict(zip(v, interpolator, strict=True))
    slopes_in_w = [v.dot(gradient(risk(v), v)).subs(on_line) for risk in risks]
    rng = np.random.default_rng(0)
    plain, discarding = np.transpose([_test_risks(rng, slopes) for _ in range(50)])
    yield trials(
        f"With {_CAUSES} causes and {_ROWS} rows at each of β_Z = {slopes[0]} and {slopes[1]}, the "
        "least-norm fit has a higher test risk than predicting 0.",
        1 - plain,
        tolerance=0,
    )
    yield trials(
        "Discarding first brings the risk below that of predicting 0, every time.",
        discarding - 1,
        tolerance=0,
    )
    yield exact(
        "IRMv1's penalty, which this section does not propose, could not do it. A fit without "
        "residuals has no gradient, so on two rows of three features the penalty is 0 along the "
        "whole line of such fits, whatever weight they give to Z.",
        *((slope, 0) for slope in slopes_in_w),
        given=interpolator[2].free_symbols,
    ).as_limit()


def _test_risks(rng: np.random.Generator, slopes: tuple[float, float]) -> list[float]:
    """The exact risks of the least-norm fit, without discarding and with it. Predicting 0 has risk 1."""
    weights, causes = np.full(_CAUSES, _CAUSES**-0.5), rng.normal(size=(2 * _ROWS, _CAUSES))
    y, codes = causes @ weights, np.repeat([0, 1], _ROWS)
    x = np.column_stack([causes, np.take(slopes, codes) * y + rng.normal(size=len(y))])

    def risk(columns: Floats) -> float:
        *on_causes, on_effect = np.linalg.lstsq(columns, y)[0]
        return np.square(on_causes - (1 + slopes[0] * on_effect) * weights).sum() + on_effect**2

    return [risk(x), risk(x * has_stable_slope(x, y, codes))]

"""Section 3.6.1: invariance when a model can fit every training row."""

import numpy as np
import sympy

from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import identity, trials
from theory_checks.claims.symbolic import SymbolicRisk, gradient, symbols

_CAUSES, _ROWS = 200, 15


@claim(
    "overparameterized",
    source="Section 3.6.1",
    statement="With fewer rows than features, the least-norm fit relies on a spurious effect of the target, "
    "and invariance can steer training towards the causes. The thesis offers this as a belief and names no "
    "penalty; the check tries its own, IRMv1.",
    hypotheses="Y = β_H·H exactly, and Z = β_Z(e)·Y + noise, with β_Z large. Squared loss on the training "
    "rows.",
    correction="The least-norm fit does rely on Z when β_Z keeps its sign. A penalty that is to prevent "
    "this must be measured on other rows than those fitted.",
)
def check(slopes: tuple[float, float] = (10, 20)) -> Findings:
    # One row per environment of (H1, H2, Z), where Y = H1 + H2 and β_Z is 10 and 20.
    rows, targets = sympy.Matrix([[1, 2, 30], [3, -1, 40]]), sympy.Matrix([3, 2])
    interpolator, v = rows.gauss_jordan_solve(targets)[0], symbols("v", 3)
    risks = [
        SymbolicRisk(rows[e, :].T * rows[e, :], rows[e, :].T * targets[e], targets[e] ** 2) for e in range(2)
    ]
    slopes_in_w = [
        v.dot(gradient(risk(v), v)).subs(dict(zip(v, interpolator, strict=True))) for risk in risks
    ]
    rng = np.random.default_rng(0)
    return Findings(
        counterexamples=[
            identity(
                "A fit without residuals has no gradient. On two rows of three features, IRMv1's penalty is "
                "0 along the whole line of such fits, whatever weight they give to Z, so it cannot choose "
                "among them.",
                *((slope, 0) for slope in slopes_in_w),
                given=interpolator[2].free_symbols,
            )
        ],
        support=[
            trials(
                f"With {_CAUSES} causes and {_ROWS} rows at each of β_Z = {slopes[0]} and {slopes[1]}, the "
                "least-norm fit does worse than predicting 0 once the first β_Z changes sign.",
                [_advantage_after_flip(rng, slopes) for _ in range(50)],
                tolerance=0,
            )
        ],
    )


def _advantage_after_flip(rng: np.random.Generator, slopes: tuple[float, float]) -> float:
    """The risk of predicting 0, which is 1, less the exact risk of the least-norm fit."""
    weights, causes = np.full(_CAUSES, _CAUSES**-0.5), rng.normal(size=(2 * _ROWS, _CAUSES))
    y = causes @ weights
    effect = np.repeat(slopes, _ROWS) * y + rng.normal(size=len(y))
    *on_causes, on_effect = np.linalg.lstsq(np.column_stack([causes, effect]), y)[0]
    return 1 - np.square(on_causes - (1 + slopes[0] * on_effect) * weights).sum() - on_effect**2

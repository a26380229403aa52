"""Theorem A.4: the nonlinear counterpart of Theorem 3.8."""

from collections.abc import Sequence
from typing import Any

import sympy

from causalinv.sem import example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, shown
from theory_checks.claims.symbolic import SymbolicRisk

_T = sympy.Symbol("t", real=True)
# Environments of Example 2.1, as the sd of X1 and β.
_TRAINING, _THIRD = ((1, 0), (2, 1)), (1, 10)


@claim(
    "theorem-a.4",
    source="Appendix A",
    statement="In a q-dimensional family of featurizers with p outputs, let only Φ* be invariant in all "
    "environments, with the classifier w*. Then any Φ that is invariant with some linear w in more than q/p "
    "training environments is Φ*.",
    hypotheses="Every featurizer has a Jacobian of full rank. Assumption A.3: for a fixed w, the gaps "
    "between w and each environment's least squares have a Jacobian of full rank throughout the family, and "
    "at most one common zero.",
    reading="The printed E[Y | Φ*] = ĥ stands for w*·ĥ. The counterexample meets Assumption A.3 for every "
    "w. It takes Φ = X1 + t·X2, so that q = p = 1, in Example 2.1 with X1 of any sd.",
    gist="The proof takes w to be w*",
    correction="It holds if w = w*, as the proof takes for granted. Assumption A.3 then supplies the "
    "uniqueness. The thesis itself calls the theorem mostly illustrative.",
)
def check(training: Sequence[tuple[int, int]] = _TRAINING) -> Checks:
    slopes, third = [_slope(*environment) for environment in training], _slope(*_THIRD)
    invariant = _common_roots([slope - slopes[0] for slope in slopes])
    classifiers = [slopes[0].subs(_T, t) for t in invariant]
    has_full_rank = not _common_roots([slope.diff(_T) for slope in slopes])
    has_one_zero_for_each_w = len(set(classifiers)) == len(classifiers)
    everywhere = _common_roots([slope - third for slope in slopes])
    yield exact(
        "Train at (sd, β) = (1, 0) and (2, 1). All is centred and normal, so E[Y | Φ] is the "
        f"least-squares line. It is the same in both at t = {shown(invariant)}, with "
        f"w = {shown(classifiers)}. No w occurs twice and the Jacobian never vanishes, so Assumption "
        "A.3 holds. Yet only t = 0 stays invariant at (1, 10).",
        given=len(invariant) > 1 and has_full_rank and has_one_zero_for_each_w and everywhere == [0],
    ).graded("missing condition")
    yield exact(
        "With w = w* = 1, the only real solution there is t = 0.",
        given=_common_roots([slope - 1 for slope in slopes]) == [0],
    )


def _slope(sd: int, beta: int) -> Any:
    """The least-squares coefficient on X1 + t·X2."""
    sem = example("example-2.1").sem.scale(X1=sd)
    return SymbolicRisk.of(sem, beta=beta).best(sympy.Matrix([[1, _T]]))[0]


def _common_roots(functions: Sequence[Any]) -> list[Any]:
    """The real t at which all these rational functions vanish."""
    numerators = [sympy.numer(sympy.cancel(function)) for function in functions]
    return sorted(set(sympy.Poly(sympy.gcd_list(numerators), _T).real_roots()))

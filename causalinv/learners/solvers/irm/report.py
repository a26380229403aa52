"""What IRM found, in words and numbers that claim no more than the data show."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.solvers.discriminants import hidden_change
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.problem import EXACT_TOLERANCE
from causalinv.learners.solvers.irm.ranks import Outcome, Search
from causalinv.learners.solvers.irm.uncertainty import weight_errors
from causalinv.learners.table_risks import TableRisks
from causalinv.output.summary import Grid, Section

# A p-value below this lets a solution through the lenient default test, and is still evidence against it.
MARGINAL = 0.01
# A predictor whose standard error is above this share of its own spread is too vague to be called identified.
_VAGUE = 0.25

_VERDICTS = {
    "invariant": (
        "At rank {rank} of {columns}, the test does not reject that one predictor suits every environment"
        "{pvalue}. That is no proof that one does. Its training risk is {cost:.2f} times ERM's."
    ),
    "constant": "No invariant predictor beats a constant, so the fit is the constant.",
    "rejected": (
        "Invariance is rejected: no representation that was searched has one predictor that suits every "
        "environment. The fit, of rank {rank} of {columns}, predicts most for the invariance that it lacks."
    ),
    "untested": "With one environment, invariance cannot be tested, and the fit is ERM's.",
}


@dataclass(frozen=True)
class Solution:
    """Whitened weights and the kernel of their Φ, with the reasons why they may not be the only answer.

    If Φ is a set of whole columns, `used` holds their positions.
    """

    weights: Floats
    kernel: Floats
    outcome: Outcome | None = None
    rivals: list[Floats] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    used: Any = None


def report(risks: TableRisks, solution: Solution, search: Search | None) -> LinearFit:
    """The solution in the columns' units, with its test and, after a `search`, its intervals."""
    outcome, columns = solution.outcome, risks.whitening.rank
    fit, *rivals = (risks.fit("IRM", each) for each in (solution.weights, *solution.rivals))
    if risks.is_brief:
        return fit
    verdict, test, doubts = _verdict(outcome), _test(risks, outcome), list(solution.doubts)
    # The intervals rest on invariance, so there are none where the test speaks against it.
    stderr, erm = np.full(fit.coef.shape, np.nan), risks.minimise()
    if test["pvalue"] < MARGINAL:
        doubts.insert(0, f"the same test rejects it at the {MARGINAL:.0%} level")
    elif search and outcome and verdict == "invariant":
        # Whole columns are not turned, and nor is a Φ that another loss chose.
        pooled = erm if solution.used is None and outcome.objective.loss is search.loss else None
        errors = (
            weight_errors(search.loss, solution.weights, solution.kernel, pooled) * outcome.reference.scale
        )
        stderr, slopes = risks.standard_errors(errors, solution.used), slice(risks.outputs, None)
        if errors.diagonal()[slopes].sum() > _VAGUE**2 * np.sum(solution.weights[slopes] ** 2):
            doubts.append("very different predictors would pass the test too")
        if change := hidden_change(risks, solution.weights, outcome.reference.threshold):
            doubts.append(
                f"by Fisher's discriminant its slope differs by {change:.0%} between environments, and the "
                "test is too weak to see that"
            )
    details = {
        "verdict": verdict,
        "rank": columns - solution.kernel.shape[1],
        "identified": verdict in ("invariant", "constant") and not doubts,
        "rivals": [{"coef": r.coef, "intercept": r.intercept, "risks": r.risks} for r in rivals],
        **_representation(risks, solution, fit.coef),
        **test,
        "stderr": stderr,
        "conf_int": np.full((stderr.size, 2), np.nan),
    }
    ours, lowest = (max(risks.values(w) @ risks.shares, risks.resolution) for w in (solution.weights, erm))
    pvalue = "" if np.isnan(test["pvalue"]) else f" (p = {test['pvalue']:.2g})"
    notes = [
        _VERDICTS[verdict].format(rank=details["rank"], columns=columns, pvalue=pvalue, cost=ours / lowest)
    ]
    if doubts and verdict != "rejected":
        notes.append(f"The predictor is not identified: {'; '.join(doubts)}.")
    sections = [] if outcome is None else [_test_section(details)]
    sections += [_rivals_section(fit, rivals)] if rivals else []
    converged = outcome is None or outcome.ends.converged[outcome.chosen]
    found: Any = {
        "details": details,
        "notes": notes + solution.notes,
        "sections": sections,
        "used": solution.used,
    }
    fit = risks.fit("IRM", solution.weights, converged=converged, **found)
    return fit if np.isnan(stderr).all() else fit.with_intervals(stderr, 0.05)


def _verdict(outcome: Outcome | None) -> str:
    if outcome is None:
        return "untested"
    if not outcome.is_invariant:
        return "rejected"
    return "invariant" if outcome.rank else "constant"


def _representation(risks: TableRisks, solution: Solution, coef: Floats) -> dict[str, Floats]:
    """Φ, with uncorrelated features of unit variance that begin with the prediction, and the w on top."""
    weights = solution.weights.reshape(len(solution.kernel), -1)[1:]
    features = complement(solution.kernel[1:])
    turn, signs = np.linalg.qr(features.T @ weights, mode="complete")
    turn[:, : min(signs.shape)] *= np.where(signs.diagonal() < 0, -1, 1)
    phi = (risks.whitening.basis @ features @ turn).T
    return {"phi": phi, "w": coef @ risks.table.moments.pooled.covariances[0, :-1, :-1] @ phi.T}


def _test(risks: TableRisks, outcome: Outcome | None) -> dict[str, float]:
    if outcome is None:
        return dict.fromkeys(("statistic", "threshold", "pvalue", "penalty"), np.nan)
    statistic = float(outcome.point.statistic[0])
    rows = 1 / EXACT_TOLERANCE if risks.table.moments.is_population else 1
    return {
        "statistic": statistic / rows,
        "threshold": outcome.reference.threshold / rows,
        "pvalue": outcome.pvalue if rows == 1 else np.nan,
        "penalty": float(outcome.ends.penalties[outcome.chosen]),
    }


def _test_section(details: dict[str, Any]) -> Section:
    row = [details[name] for name in ("rank", "statistic", "threshold", "pvalue", "penalty", "identified")]
    return Section("Invariance", [Grid(["rank", "J", "accepted up to", "p-value", "λ", "identified"], [row])])


def _rivals_section(fit: LinearFit, rivals: list[LinearFit]) -> Section:
    fits = [fit, *rivals]
    header = ["", "chosen", *(f"rival {number}" for number in range(1, len(fits)))]
    rows = list(zip(np.ravel(fit.term_names), *(each.terms.ravel() for each in fits), strict=True))
    rows.append((f"worst {fit.loss}", *(each.risks.max() for each in fits)))
    return Section("Rival solutions", [Grid(header, rows)])

"""Check the search's answer against direct evidence of which mechanisms change.

IRM's test sees a changing effect of the target only through the target's own regression, which is a weak
view, above all of classes. The graph and the discriminants see the effect's own mechanism. Each proposes
what to discard, and a proposal counts only if it passes IRM's test too. Columns that are mixtures of the true
variables mislead the graph. It then finds no parents that leave the target's mechanism unchanged, and so it
is heard only where it does.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Ints
from causalinv._support.errors import InputError, quote_all
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.ranks import Outcome, Search
from causalinv.learners.solvers.irm.report import MARGINAL, Solution
from causalinv.learners.solvers.irm.rivals import FAR
from causalinv.learners.table_risks import TableRisks

# Two predictors agree if their difference has less than this share of the larger one's variance.
_AGREEING = 0.02


class _Proposal(NamedTuple):
    outcome: Outcome
    used: Ints | None
    evidence: str


def weigh_evidence(risks: TableRisks, search: Search, found: Solution, may_replace: bool) -> Solution:
    """The search's solution, unless a proposal passes the test and differs from it."""
    assert found.outcome is not None
    for outcome, used, evidence in _proposals(risks, search):
        if not outcome.is_invariant or (outcome.rank and not len(outcome.accepted)):
            continue
        weights, kernel = outcome.point.predictors[0], outcome.point.kernels[0]
        ours, theirs = (each[search.loss.outputs :] for each in (found.weights, weights))
        gap = np.sum((ours - theirs) ** 2) / max(ours @ ours, theirs @ theirs, 1e-300)
        if gap <= _AGREEING:
            return found
        # The discriminants can be misled by classes that are not Gaussian, so theirs must also fit better.
        if outcome.pvalue < max(MARGINAL, found.outcome.pvalue if used is None else 0):
            continue
        if not len(found.outcome.accepted):
            return Solution(weights, kernel, outcome, used=used) if may_replace else found
        if not may_replace:
            return replace(found, doubts=[*found.doubts, f"it relies on what changes: {evidence}"])
        better = replace(found, weights=weights, kernel=kernel, outcome=outcome, used=used)
        if gap < FAR:  # The search had the same solution, only less precisely.
            return better
        doubt = f"a rival passes the test too, and was set aside because {evidence}"
        return replace(better, rivals=[found.weights], doubts=[doubt, *found.doubts])
    return found


def _proposals(risks: TableRisks, search: Search) -> Iterator[_Proposal]:
    if disturbed := _changing_effects(risks):
        used = risks.columns_of(name for name in risks.table.variables if name not in disturbed)
        kernel = complement(risks.features_of(used)[:: risks.outputs, :: risks.outputs])
        kernel[0] = 0
        evidence = f"the graph takes {quote_all(disturbed)} for changing effects of the target"
        if kernel.size:
            yield _Proposal(search.at_rank(search.loss.columns - kernel.shape[1], kernel), used, evidence)
    if search.changing and 0 < search.changing.changed < search.loss.columns:
        basis, count = search.changing
        yield _Proposal(
            search.near(basis[:, :count]),
            None,
            f"the classes' differences change along {count} direction(s)",
        )


def _changing_effects(risks: TableRisks) -> tuple[str, ...]:
    try:
        roles = risks.roles
        return () if roles.target_changed_in else roles.disturbed(roles.parent_sets[0][0])
    except InputError:  # The data are too few or too flat for a graph.
        return ()

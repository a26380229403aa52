"""Check the search's answer against direct evidence of which mechanisms change.

IRM's test sees a changing effect of the target only through the target's own regression, which is a weak
view, above all of classes. The graph and the discriminants see the effect's own mechanism. Each proposes
what to discard. A proposal counts only if it passes IRM's test too, so columns that are mixtures of the true
variables, which mislead the graph, do no harm.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Ints
from causalinv.learners.solvers.irm.ranks import Outcome, Search
from causalinv.learners.solvers.irm.report import MARGINAL, Solution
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
        if np.sum((ours - theirs) ** 2) <= _AGREEING * max(ours @ ours, theirs @ theirs):
            return found
        # The discriminants can be misled by classes that are not Gaussian, so theirs must also fit better.
        if outcome.pvalue < max(MARGINAL, found.outcome.pvalue if used is None else 0):
            continue
        if not len(found.outcome.accepted):
            return Solution(weights, kernel, outcome, used=used) if may_replace else found
        if not may_replace:
            return replace(found, doubts=[*found.doubts, f"it relies on what changes: {evidence}"])
        doubt = f"a rival passes the test too, and was set aside because {evidence}"
        return Solution(weights, kernel, outcome, [found.weights], [doubt], used=used)
    return found


def _proposals(risks: TableRisks, search: Search) -> Iterator[_Proposal]:
    if search.changing and 0 < search.changing.changed < search.loss.columns:
        basis, count = search.changing
        yield _Proposal(
            search.near(basis[:, :count]),
            None,
            f"the classes' differences change along {count} direction(s)",
        )

"""Check the search's answer against direct evidence of which mechanisms change.

IRM's test sees a changing effect of the target only through the target's own regression, which is a weak
view, above all of classes. The graph and the discriminants see the effect's own mechanism. Each proposes
what to discard, and a proposal counts only if it passes IRM's test too. Columns that are mixtures of the true
variables mislead the graph. It then finds no parents that leave the target's mechanism unchanged, and so it
is heard only where it does. Nor does it overrule the search if it was learnt without columns that matter.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote_all
from causalinv.learners.solvers.irm.column_sets import plausible_sets
from causalinv.learners.solvers.irm.descent import complement
from causalinv.learners.solvers.irm.ranks import Outcome, Search
from causalinv.learners.solvers.irm.report import MARGINAL, Solution
from causalinv.learners.solvers.irm.rivals import FAR
from causalinv.learners.table_risks import SquaredRisks, TableRisks

# Two predictors agree if their difference has less than this share of the larger one's variance.
_AGREEING = 0.02
# Past this share, a set of columns looks invariant only because it predicts next to nothing.
_UNRELATED = 0.9
# Columns matter if they save this much deviance a row beyond chance: about a tenth of the squared error.
_MATERIAL = 0.1


def weigh_evidence(risks: TableRisks, search: Search, found: Solution, may_replace: bool) -> Solution:
    """The search's solution, unless a proposal passes the test and differs from it."""
    assert found.outcome is not None
    if not may_replace and (found.doubts or not len(found.outcome.accepted)):
        return found
    for outcome, used, evidence in _proposals(risks, search, _may_graph_differ(risks, search, found)):
        if not outcome.is_invariant or (outcome.rank and not len(outcome.accepted)):
            continue
        weights, kernel = outcome.point.predictors[0], outcome.point.kernels[0]
        gap = _gap(found.weights[risks.outputs :], weights[risks.outputs :])
        if gap <= _AGREEING:
            return found
        # The discriminants can be misled by classes that are not Gaussian, so theirs must also fit better.
        if outcome.pvalue < max(MARGINAL, found.outcome.pvalue if used is None else 0):
            continue
        if not len(found.outcome.accepted):
            return Solution(weights, kernel, outcome, used=used)
        if used is not None and _graph_lacks_causes(risks, used):
            continue
        if not may_replace:
            return replace(found, doubts=[*found.doubts, f"it relies on what changes: {evidence}"])
        better = replace(found, weights=weights, kernel=kernel, outcome=outcome, used=used)
        if gap < FAR:  # The search had the same solution, only less precisely.
            return better
        doubt = f"a rival passes the test too, and was set aside because {evidence}"
        return replace(better, rivals=[found.weights], doubts=[doubt, *found.doubts])
    return found


def _gap(ours: Floats, theirs: Floats) -> float:
    """The variance of two predictors' difference, over the larger one's, from their whitened slopes."""
    return float(np.sum((ours - theirs) ** 2) / np.max([ours @ ours, theirs @ theirs, 1e-300]))


def _graph_lacks_causes(risks: TableRisks, used: Ints) -> bool:
    """Whether some of the `used` columns lie outside the graph, and yet help to predict the target.

    Of many weak causes the graph holds only a few, and it may then take one of those for an effect.
    """
    inside = risks.columns_of(name for name in risks.roles.names if name != risks.table.target)
    few, many = risks.features_of(np.intersect1d(used, inside)), risks.features_of(used)
    if not (outside := many.shape[1] - few.shape[1]):
        return False
    fits = (risks.descend(risks.shares, np.zeros(risks.dimension), basis)[0] for basis in (few, many))
    saved = risks.deviance_gaps(*(risks.values(fit) @ risks.shares for fit in fits))
    return bool(saved > _MATERIAL + chdtri(outside, MARGINAL) / risks.sizes.sum())


def _may_graph_differ(risks: TableRisks, search: Search, found: Solution) -> bool:
    """Whether the graph, which can cost far more than the search, might propose another predictor."""
    assert found.outcome is not None
    if not isinstance(risks, SquaredRisks):
        # If squared loss chose Φ, the classes are separable, and the graph's model of them has no fit.
        return found.outcome.objective.loss is search.loss
    if len(found.outcome.accepted) and found.outcome.pvalue < MARGINAL:
        return True
    bases = map(risks.features_of, plausible_sets(risks, search.loss, found.weights))
    gaps = (_gap(found.weights[1:], basis[1:] @ (risks.minimise() @ basis)) for basis in bases)
    return any(_AGREEING < gap < (_UNRELATED if len(found.outcome.accepted) else np.inf) for gap in gaps)


def _proposals(risks: TableRisks, search: Search, asks_graph: bool) -> Iterator[tuple[Outcome, Any, str]]:
    """Each is a tested representation, its columns if it consists of whole ones, and the reason for it."""
    if asks_graph and (disturbed := _changing_effects(risks)):
        used = risks.columns_of(name for name in risks.table.variables if name not in disturbed)
        kernel = complement(risks.features_of(used)[:: risks.outputs, :: risks.outputs])
        kernel[0] = 0
        evidence = f"the graph takes {quote_all(disturbed)} for changing effects of the target"
        if kernel.size:
            yield search.at_rank(search.loss.columns - kernel.shape[1], kernel), used, evidence
    if search.changing and 0 < search.changing.changed < search.loss.columns:
        basis, count = search.changing
        evidence = f"the classes' differences change along {count} direction(s)"
        yield search.near(basis[:, :count]), None, evidence


def _changing_effects(risks: TableRisks) -> tuple[str, ...]:
    try:
        roles = risks.roles
        return () if roles.target_changed_in else roles.disturbed(roles.parent_sets[0][0])
    except InputError:  # The data are too few or too flat for a graph.
        return ()

"""A graded answer: sets and variables ranked by invariance and predictive power, with no guarantee."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalinv._support.arrays import Floats
from causalinv.core.moments import Moments
from causalinv.core.precision import sample_sizes
from causalinv.core.table import Table
from causalinv.icp.diagnosis.subset_fits import SubsetFits, fit_subsets
from causalinv.icp.invariance.choice import recognise_family
from causalinv.icp.wording import set_name
from causalinv.output.summary import Grid, Section

# A residual variance below this share of the target's is round-off.
_EXACT = 1e-12
_NORMAL_99 = 2.326


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Sets and variables, best first. This is a description of the data, not a list of causes.

    Attributes
    ----------
    sets
        One row per set: ``set``; ``distance`` from invariance; ``rmse`` of its pooled linear fit; and
        ``cost``, which is rmse² × distance over that of the best set. Distances within sampling error of
        the smallest count as equal, so among invariant sets the best predictor comes first.
    variables
        One row per variable that was ranked. Its ``score`` is the logarithm of the least cost without it
        over the least cost with it, so it is positive for the members of the best set.
    unranked
        The variables that add least to the pooled fit, if there were too many to try all subsets.
    rows
        The sample size.
    """

    sets: pd.DataFrame
    variables: pd.DataFrame
    unranked: list[str]
    rows: float

    def section(self, shown: int = 5) -> Section:
        """The best sets and the variables, in words and tables."""
        best = self.sets.head(shown).itertuples(index=False)
        sets = [(set_name(row.set), row.distance, row.rmse, row.cost) for row in best]
        blocks: list[str | Grid] = [
            "These are not causes, and carry no guarantee: an effect of the target can rank high. Sets are "
            "ranked by a linear fit's error (rmse) and by its distance from invariance, which is about the "
            "share of squared error lost by using one model everywhere.",
            Grid(("set", "distance", "rmse", "cost"), sets),
            "A variable scores above 0 if the best set with it costs less than the best set without it.",
            Grid(("variable", "score"), list(self.variables["score"].items())),
        ]
        if self.unranked:
            blocks.append(
                f"The other {len(self.unranked):,} add least to the pooled fit, and were not ranked."
            )
        return Section("Closest to invariant", blocks)

    def to_dict(self, shown: int = 10) -> dict[str, Any]:
        """The best sets and every variable's score, for JSON."""
        return {
            "sets": self.sets.head(shown).to_dict("records"),
            "variables": self.variables["score"].to_dict(),
            "unranked": self.unranked,
        }

    def __repr__(self) -> str:
        return self.section().text()


def rank_sets(table: Table, *, family: str = "auto", variances: bool = True) -> Ranking:
    """Rank the subsets of up to 12 variables, which forward selection picks if there are more.

    With s₀² the residual variance of the pooled linear fit on a set, s_e² that of environment e's own
    fit, and s² their average, the distance from invariance is 1 − exp(−D), where

        D = log(s₀²/s²) + Σ (n_e/N)·(t_e − 1 − log t_e),    t_e = max(s_e²/s², 1/4),

    less what sampling alone would give. Without the second term, that is the share of the pooled fit's
    squared error that separate fits would remove. A multiclass target is ranked by its class indicators.

    Parameters
    ----------
    table
        The data. Moments are enough.
    family
        The kind of target, as in `ICP`.
    variances
        Whether a continuous target's noise must be invariant too, which is the second term.
    """
    family = recognise_family(table, family)
    moments, targets = linear_targets(table, family)
    counts = sample_sizes(moments)
    rows = float(counts.sum())
    fits = fit_subsets(moments, table.variables, targets)
    risks = _variance(fits.rss[:, 0], rows - fits.ranks[:, 0] - 1)
    divergences = _divergences(fits, counts, risks, variances and family == "continuous")
    freedom = max(len(counts) - 1, 1) * (fits.ranks[-1, 0] + 2)
    least = divergences.min()
    indistinct = least + _NORMAL_99 * math.sqrt(2 * freedom + 4 * rows * least) / rows
    distances, indistinct = -np.expm1(-divergences), -math.expm1(-indistinct)
    # Schwarz's penalty keeps out the variables that change nothing.
    costs = np.log(risks * np.maximum(distances, indistinct)) + math.log(rows) * fits.ranks[:, 0] / rows
    costs = np.round(costs - costs.min(), 11)
    return _tabulate(table, fits, distances, np.sqrt(risks) * fits.unit, costs, rows)


def linear_targets(table: Table, family: str) -> tuple[Moments, int]:
    """Moments that end in the target, or in one indicator per class, and how many columns that is."""
    if family != "multiclass":
        return table.moments, 1
    values, codes = table.rows()
    indicators = values[:, -1:] == np.unique(values[:, -1])
    columns = np.hstack([values[:, :-1], indicators])
    names = [str(position) for position in range(columns.shape[1])]
    return Moments.from_rows(columns, codes, names, table.moments.environments), indicators.shape[1]


def _variance(rss: Floats, freedom: Floats) -> Floats:
    return np.maximum(rss / np.maximum(freedom, 1), _EXACT)


def _divergences(fits: SubsetFits, counts: Floats, risks: Floats, variances: bool) -> Floats:
    rows = counts.sum()
    rss, freedom = fits.rss[:, 2:], np.maximum(counts - 1 - fits.ranks[:, 2:], 0)
    if freedom[-1].sum() < rows / 4:
        # The environments are too small for fits of their own, so only their intercepts are compared.
        own = _variance(fits.rss[:, 1], rows - len(counts) - fits.ranks[:, 1])
        return np.maximum(np.log(risks / own), 0.0)
    own = _variance(rss.sum(axis=1), freedom.sum(axis=1))
    divergences = np.log(risks / own)
    if variances:
        ratios = np.maximum(_variance(rss, freedom) / own[:, None], 0.25)
        expected = np.count_nonzero(freedom, axis=1) - 1
        divergences += ((freedom * (ratios - 1 - np.log(ratios))).sum(axis=1) - expected) / rows
    return np.maximum(divergences, 0.0)


def _tabulate(
    table: Table, fits: SubsetFits, distances: Floats, errors: Floats, costs: Floats, rows: float
) -> Ranking:
    bits = {name: 1 << place for place, name in enumerate(fits.variables)}
    masks, names = np.arange(len(costs)), [name for name in table.variables if name in bits]
    order = np.lexsort([np.bitwise_count(masks), costs])
    sets = [tuple(name for name in names if mask & bits[name]) for mask in order.tolist()]
    measures = {"distance": distances[order], "rmse": errors[order], "cost": np.exp(costs[order])}
    scores = {
        name: costs[masks & bit == 0].min() - costs[masks & bit > 0].min() for name, bit in bits.items()
    }
    # Variables tie if one set is the best without any of them. Then the harder one to drop goes first.
    alone = {name: costs[order[0] & ~bit] for name, bit in bits.items()}
    ranked = pd.Series(
        scores, index=sorted(bits, key=lambda name: (-scores[name], -alone[name])), dtype=float
    )
    unranked = [name for name in table.variables if name not in bits]
    return Ranking(pd.DataFrame({"set": sets, **measures}), ranked.to_frame("score"), unranked, rows)

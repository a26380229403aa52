"""How much less than their number rows are worth when they are dependent or weighted.

A *score* is one row's share in a statistic, such as its residual. A *unit* is a sum of scores that is
independent of the others: a cluster's, or one slow wave of a time series. The *design effect* is the variance
of a statistic as the units show it, over the variance that independent rows would give it.

References
----------
Rao and Scott (1981), The analysis of categorical data from complex sample surveys. Liang and Zeger (1986),
Longitudinal data analysis using generalized linear models.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.neighbours import reach_in_time, share_shocks
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.core.rows import Rows
from causalinv.core.table import Table
from causalinv.core.waves import Waves

# The roles of the side columns that `Units` allows for.
DESIGN = ("cluster", "time", "weight")
# There must be so many units, and so many more sums of one unit in one environment than environments.
_FEWEST_UNITS, _FEWEST_SPARE = 5, 4
# Among so many environments, the same wave in each may be a recurring cycle.
_ENVIRONMENTS_FOR_A_CYCLE = 10
# Once a series' own level is taken out, even a random walk's waves fall short by no more than this factor.
_MOST_WITHIN = 3.0
# A test with more cells than this pools the units at random into so many, which are independent as well.
_MOST_CELLS, _POOLS = 300_000, 400
# The tails at which χ² is made to agree with a comparison, and a normal interval with Student's.
_TEST_TAIL, _INTERVAL_TAIL = 0.01, 0.0125


class Comparison(NamedTuple):
    """A χ² statistic for independent rows, its design effect, and the F law that their ratio then has."""

    statistic: float
    rank: int
    effect: float
    numerator: float
    denominator: float

    @property
    def pvalue(self) -> float:
        return float(
            scipy.special.fdtrc(self.numerator, self.denominator, self.statistic / self.rank / self.effect)
        )

    @property
    def widening(self) -> float:
        """What the statistic must be divided by for χ² to reject where this does: see branch and bound."""
        critical = self.rank * scipy.special.fdtri(self.numerator, self.denominator, 1 - _TEST_TAIL)
        return float(self.effect * critical / scipy.special.chdtri(self.rank, _TEST_TAIL))


class Units:
    """The independent units of some rows. Every method takes scores of shape (rows, q), without weights.

    Attributes
    ----------
    weights
        Each row's survey weight, or 1.
    freedom
        The degrees of freedom of an estimate's variance.
    """

    _most_shortfall, _shares_shocks = np.inf, False

    def __init__(self, rows: Rows, reach: int = 0, width: int = 1) -> None:
        """Rows up to `reach` apart are dependent, unless there are clusters. Tests have `width` scores."""
        codes, everyone = rows.codes, np.arange(len(rows.codes))
        self.weights, self._codes, self._width = rows.side.get("weight", np.ones(len(codes))), codes, width
        self._members = _adder(codes, everyone, self.weights, len(codes))
        self._masses = np.maximum(np.bincount(codes, self.weights), 1e-300)
        is_series = "cluster" not in rows.side and reach > 0
        self._waves = waves = Waves(codes, rows.side["time"], reach) if is_series else None
        # Row `_rows[i]` counts `_loads[i]` times in unit `_units[i]`.
        if waves:
            self._units, self._rows, self._loads = waves.units, waves.rows, waves.loads
        else:
            self._units = np.unique(rows.side.get("cluster", everyone), return_inverse=True)[1]
            self._rows, self._loads = everyone, np.ones(len(codes))
        self._sums = _adder(self._units, self._rows, self._loads * self.weights[self._rows], len(codes))
        shares = self._masses / self._masses.sum()
        self.freedom = float(max(sum(waves.freedoms(shares)) if waves else self._sums.shape[0] - 1, 1))

    @classmethod
    def of(cls, table: Table, order: Ints | None = None) -> Self | None:
        """Those of the table's rows, in this `order` if given. None if they are independent and alike."""
        if not table.has_design:
            return None
        rows, reach = table.rows(), table.reach or 0
        if reach:
            rows = replace(rows, side={**rows.side, "time": np.arange(len(rows.codes), dtype=float)})
        elif "time" in table.side and "cluster" not in table.side:
            reach = reach_in_time(rows)
        units = cls(rows if order is None else rows.take(order), reach, len(table.moments.columns))
        if units._waves:
            units._shares_shocks = share_shocks(rows, table.has_target)
        if table.own_intercepts:
            units._most_shortfall = _MOST_WITHIN
        if not table.environments_are_clusters or "time" in table.side:
            units._check(table)
        return units

    def covariance(self, scores: Floats, fitted: int = 0) -> Floats:
        """That of the weighted sum of the scores of a fit of `fitted` coefficients."""
        if self._waves:
            sums = self._series_sums(self._waves, scores)
        else:
            sums = self._sums @ scores * np.sqrt(self._sums.shape[0] / self.freedom)
        spent = (len(scores) - 1) / max(len(scores) - fitted, 1) if fitted else 1.0
        return np.asarray(sums.T @ sums * spent)

    def between_series(
        self, scores: Floats, residuals: Floats, leverages: Floats
    ) -> tuple[Floats, float] | None:
        """The variances of slopes by which to compare the series' own, and their freedom. None for clusters.

        Only the waves can serve, since a series' sum holds its difference from the rest. Each series counts
        as in the F test: alike, but for its share of the `leverages`, by which the common slope follows it.
        """
        if self._waves is None:
            return None
        shares = leverages / (leverages.sum(axis=0) + 1e-300)
        says = np.where(shares > 1e-8, 1 + 1e-9 - shares, 0)
        scores = scores * np.sqrt(says / (says.sum(axis=0) * shares + 1e-300))[self._codes]
        # A score is a product. Its waves miss more than its own roughness says, and less than a residual's.
        shortfall = np.sqrt(self.shortfall(scores)[0] * self.shortfall(residuals)[0])
        # Unequal series make the F statistic's numerator less steady too, which is charged to this freedom.
        freedom = np.median(1 / ((1 + 1 / self._waves.counts) @ self._shares(scores) ** 2 - 1 / len(shares)))
        return np.square(self._sums @ scores).sum(axis=0) * shortfall, float(freedom)

    def effects(self, scores: Floats, *, pooled: bool = False) -> Floats:
        """By column, the design effect, at least 1, of the environments' means or of the `pooled` one."""
        sizes = np.bincount(self._codes) / self._masses
        centred = scores - (self._members @ scores / self._masses[:, None])[self._codes]
        plain = (self.weights * sizes[self._codes]) @ np.square(centred)
        if pooled and self._waves:
            centred *= sizes[self._codes, None]
            found = np.maximum(np.square(self._sums @ centred).sum(axis=0), self._shared_variances(centred))
            found *= self._waves.shortfall(centred, _MOST_WITHIN)[0]
        else:
            scores = self._without_cycle(scores)
            cells = self._cells(scores) * sizes[:, None] * np.sqrt(self.shortfall(scores)[0])
            found = np.square(cells.sum(axis=1, keepdims=True) if pooled else cells).sum(axis=(0, 1))
        return np.maximum(found / np.maximum(plain, 1e-300), 1.0)

    def shortfall(self, scores: Floats) -> tuple[Floats, Floats]:
        """See `Waves.shortfall`. Clusters have none."""
        if self._waves is None:
            return np.ones(1), np.zeros(1)
        return self._waves.shortfall(scores, self._most_shortfall)

    def leverages(self, design: Floats) -> Floats:
        """For each column but the first, of ones: the share of the units' variance that its slope uses up."""
        columns, count = design[:, 1:], self._layout[1].shape[0]
        effects = self.effects(columns, pooled=not self._waves) if columns.size else np.zeros(0)
        return np.append(0, np.minimum(effects / len(columns), 1 / count))

    def student_ratio(self, tail: float = _INTERVAL_TAIL) -> float:
        """What a standard error must be multiplied by for a normal interval to be Student's."""
        return float(scipy.special.stdtrit(self.freedom, tail) / scipy.special.ndtri(tail))

    @property
    def contrast_freedom(self) -> float:
        """The degrees of freedom of a design effect. Units of unequal size give fewer."""
        return self._layout[3]

    def compare(
        self, scores: Floats, slopes: Floats, spreads: Floats, residuals: Floats, leverage: float = 0.0
    ) -> tuple[Comparison, Comparison]:
        """Test that one fit suits all environments: in the intercepts' scores, and in the slopes'.

        The intercepts come first, one for each column of the fit's `residuals`.
        By environment, `slopes` are minus the derivatives of the weighted sums of scores, and `spreads` their
        covariances for independent rows. A part with nothing to compare has rank 0.
        """
        sizes, axes = np.linalg.eigh(spreads)
        is_kept = sizes > RANK_TOLERANCE * sizes[:, -1:]
        whiten = axes / np.sqrt(np.where(is_kept, sizes, np.inf))[:, None]
        # By environment: the sums themselves, and below them each unit's share in their error.
        steady, intercepts = self._without_cycle(scores), residuals.shape[1]
        shortfall, doubt = (own.max() for own in self.shortfall(self._without_cycle(residuals)))
        sums = np.concatenate([(self._members @ scores)[None], self._cells(steady) * np.sqrt(shortfall)])
        sums = sums.swapaxes(0, 1) @ whiten
        moves = slopes @ whiten
        own, own_rank = _basis(moves[:, :intercepts])
        whole, whole_rank = _unexplained(sums, moves)
        rest, rest_rank = _unexplained(sums - sums @ own.mT @ own, (moves - moves @ own.mT @ own), moves)
        ranks = own_rank + rest_rank - whole_rank, int(is_kept.sum()) - own_rank - rest_rank
        left = max(1 - leverage, 1 / self.contrast_freedom)
        freedom = 1 / (1 / (self.contrast_freedom * left) + doubt**2 / 2)
        return self._judge(whole - rest, ranks[0], left, freedom), self._judge(rest, ranks[1], left, freedom)

    def _series_sums(self, waves: Waves, scores: Floats) -> Floats:
        """Rows whose squares add up to the variance of a total over time series.

        Two estimates are pooled by their degrees of freedom: that with each series as a cluster, which counts
        most where they are many and short, and that of the waves. Each column is then stretched, so that its
        95% interval at `freedom` is the one at its own degrees of freedom.
        """
        shortfall, doubt = waves.shortfall(scores, _MOST_WITHIN)
        of_series, of_waves = waves.freedoms(self._shares(scores), doubt)
        # The fit uses up one degree of freedom of each.
        by_series = self._members @ scores * np.sqrt(of_series + 1)
        by_wave = self._sums @ scores * np.sqrt((of_waves + 1) * shortfall)
        sums, freedom = np.vstack([by_series, by_wave]), of_series + of_waves
        own = scipy.special.stdtrit(np.maximum(freedom, 2), 0.975) / np.sqrt(freedom)
        shared = np.sqrt(self._shared_variances(scores) * shortfall / (np.square(sums).sum(axis=0) + 1e-300))
        stretch = np.maximum(own, scipy.special.stdtrit(np.median(waves.counts), 0.975) * shared)
        return np.asarray(sums * stretch / scipy.special.stdtrit(self.freedom, 0.975))

    def _shares(self, scores: Floats) -> Floats:
        """By column, each environment's share of the squared scores."""
        squares = self._members @ (np.square(scores) * self.weights[:, None]) + 1e-300
        return np.asarray(squares / squares.sum(axis=0))

    def _shared_variances(self, scores: Floats) -> Floats:
        """Shocks that series share cancel in a comparison, but add up in a total, as if of one series."""
        if not (self._waves and self._shares_shocks):
            return np.zeros(1)
        adder = _adder(self._waves.numbers, self._rows, self._loads * self.weights[self._rows], len(scores))
        return np.asarray(np.square(adder @ scores).sum(axis=0))

    def _judge(self, sums: Floats, rank: int, left: float, freedom: float) -> Comparison:
        units = sums[1:]
        lengths = np.vecdot(units, units)
        gram = units @ units.T if len(units) < units.shape[1] else units.T @ units
        # If some directions vary more than others, the statistic is like one of lower rank (Satterthwaite).
        own = lengths @ lengths
        even = (lengths.sum() ** 2 - own) / max(np.vdot(gram, gram) - own, 1e-300)
        effect = lengths.sum() / max(rank, 1) / left
        numerator = np.clip(even, 1, rank) if effect > 0.5 else rank
        return Comparison(sums[0] @ sums[0], rank, max(effect, 1.0), numerator, freedom)

    def _without_cycle(self, scores: Floats) -> Floats:
        """A cycle that every environment goes through, such as a day's, makes no difference between them."""
        if self._waves is None or len(self._masses) < _ENVIRONMENTS_FOR_A_CYCLE:
            return scores
        cycles = _adder(self._waves.numbers, self._rows, self._loads, len(scores))
        heights = (cycles @ scores) / cycles.power(2).sum(axis=1)[:, None]
        return np.asarray((scores - cycles.T @ heights) / np.sqrt(1 - 1 / len(self._masses)))

    def _cells(self, scores: Floats) -> Floats:
        """By unit and environment, the weighted sum of scores, less its share of the environment's sum."""
        adder, shares, stretch, _ = self._layout
        sums = (adder @ scores).reshape(*shares.shape, -1) - shares[..., None] * (self._members @ scores)
        return np.asarray(sums * stretch[..., None])

    @cached_property
    def _layout(self) -> tuple[Any, Floats, Floats, float]:
        units, count, environments = self._units, self._units.max() + 1, len(self._masses)
        if count > _POOLS and count * environments * self._width > _MOST_CELLS:
            units, count = np.random.default_rng(0).permutation(count)[units] % _POOLS, _POOLS
        cells, loads = units * environments + self._codes[self._rows], self._loads * self.weights[self._rows]
        masses, squares = (
            np.bincount(cells, power, count * environments).reshape(count, -1) for power in (loads, loads**2)
        )
        # A unit that is a whole environment has nothing to be compared with, so all of its sum is error.
        shares = masses / self._masses
        shares[shares > 1 - 1e-9] = 0
        # A unit's variance, if half of each row's were shared, and so its say in a design effect.
        variances = squares + masses**2
        says = variances / np.maximum(variances.sum(axis=0), 1e-300)
        says = says @ (1.001 - self._masses / self._masses.sum())
        spare = 1.0 if self._waves else 1 - environments / np.count_nonzero(squares)
        freedom = max(says.sum() ** 2 / (says @ says) * spare, 1.0)
        adder = _adder(cells, self._rows, loads, len(self._codes), count * environments)
        return adder, shares, 1 / np.sqrt(1 - np.maximum(shares, 0)), freedom

    def _check(self, table: Table) -> None:
        environments, count = len(self._masses), int(self._units.max(initial=-1)) + 1
        cells = len(np.unique(self._units * environments + self._codes[self._rows]))
        if self._waves and "time" in table.side and cells < _FEWEST_SPARE:
            raise InputError(
                f"The time {quote(table.side['time'])} takes too few values within the environments to show "
                "how rows depend on each other. For a panel, name its people or firms as the clusters."
            )
        if "cluster" in table.side and (count < _FEWEST_UNITS or cells - environments < _FEWEST_SPARE):
            raise InputError(
                f"There are too few clusters: {quote(table.side['cluster'])} has {count:,} in "
                f"{environments:,} environment(s). Chance can be told from a real difference only with "
                f"{_FEWEST_UNITS} or more, and {_FEWEST_SPARE} beyond the first of each environment."
            )


def _adder(groups: Ints, rows: Ints, loads: Floats, width: int, height: int | None = None) -> Any:
    """The sparse matrix that sums rows into groups."""
    from scipy.sparse import csr_array

    return csr_array((loads, (groups, rows)), shape=(height or groups.max(initial=0) + 1, width))


def _basis(vectors: Floats, scale: float | None = None) -> tuple[Floats, int]:
    """Orthonormal rows that span these, padded with zeros, and their number. Leading axes are batches."""
    sizes, axes = np.linalg.eigh(vectors @ vectors.mT)
    is_kept = sizes > RANK_TOLERANCE * (sizes[..., -1:] if scale is None else scale)
    return (axes / np.sqrt(np.where(is_kept, sizes, np.inf))[..., None, :]).mT @ vectors, int(is_kept.sum())


def _unexplained(sums: Floats, moves: Floats, whole: Floats | None = None) -> tuple[Floats, int]:
    """What no shared change of the fit explains, with the environments side by side, and that fit's rank."""
    sums, flat = (part.swapaxes(0, 1).reshape(part.shape[1], -1) for part in (sums, moves))
    basis, rank = _basis(flat, None if whole is None else np.square(whole).sum() / whole.shape[1])
    return sums - sums @ basis.T @ basis, rank

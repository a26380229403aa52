"""A Table's risks on its whitened design, which is all that a solver reads, and the way back to its units."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.glm import row_scores
from causalinv.core.least_squares import least_squares
from causalinv.core.logistic import ClassRows, SoftmaxRisks, softmax
from causalinv.core.neighbours import with_neighbours
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.core.table import Rows, Table
from causalinv.core.units import DESIGN, Units
from causalinv.core.whitening import Whitening, whitening_basis
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.new_site import NewSiteError
from causalinv.learners.roles import Roles
from causalinv.output.summary import Section

# Keeps the weights finite when a hyperplane separates the classes, and is too small to matter otherwise.
RIDGE = 1e-10
# With many rows, a classifier's fit starts from the fit to one row in this many.
_THINNING = 13


class TableRisks(Risks):
    """Each environment's risk, as a function of flat weights on the design (1, z) of `whitening`.

    Attributes
    ----------
    counts
        Each environment's rows, or the sum of their survey weights. `table` has the same.
    shares
        Each environment's share of the rows, shape (K,).
    unit
        What turns these risks into the target's own units.
    resolution
        Differences in risk below this mean nothing.
    is_brief
        Whether only the predictor is wanted, so that a solver may skip its tests and intervals.
    """

    counts: Floats
    resolution = 1e-13
    unit = 1.0
    is_brief = is_count = False
    _before_and_after: tuple[Any, Any] = (None, None)

    def __init__(self, table: Table) -> None:
        table.allow_side("This learner", *DESIGN, *["exposure"] * self.is_count)
        self._study = table
        if "weight" in table.side:
            size = len(table.moments.counts)
            masses = table.sum_over_rows(lambda rows: np.bincount(rows.codes, rows.side["weight"], size))
            table = replace(table, moments=table.moments.recounted(masses.astype(float)))
        self.table = table
        self.whitening = Whitening.of(table.moments)
        self.counts = table.moments.counts
        self.shares = self.counts / self.counts.sum()

    @abstractmethod
    def minimise(self, mixture: Floats | None = None) -> Floats:
        """The weights that minimise Σ mixture_e·R_e; by default, the risk over all rows."""

    @abstractmethod
    def constant_risks(self) -> Floats:
        """The risk of each environment's own best constant: the target's variance or entropy there."""

    @abstractmethod
    def lowest_risks(self) -> Floats:
        """The risk of each environment's own best predictor."""

    @abstractmethod
    def predictor(self, weights: Floats) -> dict[str, Any]:
        """The fields of a LinearFit that say what it predicts."""

    @abstractmethod
    def loss_slopes(self, weights: Floats, design: Floats, rows: Rows) -> Floats:
        """The derivatives of each row's loss in its outputs, shape (rows, outputs)."""

    def dispersion(self) -> float:
        """How many times more the target varies than the loss takes it to."""
        return 1.0

    def deviance_gaps(self, higher: Any, lower: Any) -> Floats:
        """Twice the log-likelihood by which one row tells these risks apart."""
        higher, lower = np.maximum(higher, self.resolution), np.maximum(lower, self.resolution)
        return np.log(higher / lower) if isinstance(self, QuadraticRisks) else 2 * (higher - lower)

    @cached_property
    def units(self) -> Units | None:
        """The study's independent units, or None if those are the rows."""
        self._study = with_neighbours(self._study)
        return Units.of(self._study) if self._study.has_rows else None

    @cached_property
    def design_effect(self) -> float:  # type: ignore[override]  # a cached property can be written too
        """How many of `counts` are worth one independent row, in the direction where that is most."""
        if self.units is None:
            return self.dispersion()
        best = self.minimise()
        constant = np.where(np.arange(self.dimension) < self.outputs, best, 0)
        effect = max(self.units.effects(self.row_gradients(v), pooled=True).max() for v in (best, constant))
        return float(effect * np.max(self.counts / self._study.moments.counts) * self.dispersion())

    @property
    def sizes(self) -> Floats:
        """The independent rows that each environment is worth, for tests and intervals."""
        return self.counts / self.design_effect

    def row_gradients(self, weights: Floats) -> Floats:
        """The gradient of each row's loss, shape (rows, dimension)."""
        rows = self.table.rows()
        design = self.whitening.design(rows.values[:, :-1])
        return row_scores(design, self.loss_slopes(weights, design, rows))

    @cached_property
    def roles(self) -> Roles:
        """What the graph says of the predictors. Several methods share it."""
        # A regression's held-out fits read no rows, which may lie in a large file.
        is_quick = self.is_brief and isinstance(self, QuadraticRisks) and self.units is None
        table = self._study.without_rows() if is_quick else self._study
        return Roles(table, *self._before_and_after, is_count=self.is_count)

    def knowing(self, before: Any, after: Any) -> Self:
        """These risks, with `roles` in which `before` holds no effect of the target, and `after` no cause."""
        if before is None and after is None:
            return self
        informed = copy(self)
        informed._before_and_after = before, after
        vars(informed).pop("roles", None)
        return informed

    def on(self, variables: Iterable[str]) -> Self:
        """The same loss on fewer variables."""
        narrow = type(self)(self._study.derive(predictors=list(variables)))
        narrow.is_brief = self.is_brief
        return narrow

    def columns_of(self, variables: Iterable[str]) -> Ints:
        """The positions of these variables' columns."""
        return np.array([column for name in variables for column in self.table.variables[name]], dtype=int)

    def features_of(self, columns: Ints) -> Floats:
        """An orthonormal basis of the flat weights that use only the intercept and these columns."""
        loadings = self.whitening.covariance[columns] @ self.whitening.basis
        basis = np.pad(loadings.T @ whitening_basis(loadings @ loadings.T), ((1, 0), (1, 0)))
        basis[0, 0] = 1
        return np.kron(basis, np.eye(self.outputs)).astype(float)

    @property
    def outputs(self) -> int:
        """How many weights each feature has."""
        return self.dimension // (1 + self.whitening.rank)

    def fit(
        self,
        method: str,
        weights: Floats,
        *,
        details: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
        sections: Sequence[Section] = (),
        converged: bool | None = None,
        used: Ints | None = None,
    ) -> LinearFit:
        """Report `weights` in the columns' own units. An iterative method says whether it `converged`.

        If only some columns are `used`, the others get exactly 0 and not round-off.
        """
        moments, risks = self.table.moments, np.maximum(self.values(weights), 0)
        if converged is not None:
            details = {**(details or {}), "converged": bool(converged)}
            notes = notes if converged else [*notes, "The optimiser stopped before it converged."]
        predictor = self.predictor(weights)
        predictor["coef"] = predictor["coef"] * self._is_used(used) + 0.0
        return LinearFit(
            method=method,
            target=self.table.target,
            encoding=self.table.encoding,
            environments=moments.environments,
            risks=risks * self.unit,
            details=details or {},
            notes=(*notes, *self._study.notes[len(self.table.notes) :], *self._caveats(risks)),
            sections=sections,
            error=None if self.is_brief else self._new_site_error(predictor),
            **predictor,
        )

    def standard_errors(self, covariance: Floats, used: Ints | None = None) -> Floats:
        """Those of the coefficients, from the weights' covariance. Columns that are not `used` get 0."""
        origin = self.predictor(np.zeros(self.dimension))["coef"]
        rates = np.array([self.predictor(axis)["coef"].ravel() for axis in np.eye(self.dimension)])
        errors = np.sqrt(np.maximum(np.sum(rates * (covariance @ rates), axis=0), 0)).reshape(origin.shape)
        return errors * self._is_used(used)

    def _is_used(self, used: Ints | None) -> Any:
        # Collinear columns share one weight, whichever of them was meant.
        columns = np.arange(len(self.whitening.mean))
        return used is None or np.isin(columns, used) | self.whitening.is_redundant

    def _new_site_error(self, predictor: dict[str, Any]) -> NewSiteError | None:
        if "classes" in predictor or self.is_count:
            return None
        moments, whitening, used = self.table.moments, self.whitening, np.flatnonzero(predictor["coef"])
        is_full = len(used) == len(whitening.mean)
        basis = whitening.basis if is_full else whitening_basis(whitening.covariance[np.ix_(used, used)])
        centres = (moments.means[:, used] - whitening.mean[used]) @ basis
        return NewSiteError.of(moments, **predictor, centres=centres)

    def _caveats(self, risks: Floats) -> list[str]:
        """What the data leave undetermined in a fit with these risks."""
        width, rank = self.whitening.basis.shape
        if rank == width:
            return []
        few_rows = not self.table.moments.is_population and self.counts.sum() <= width
        cause = "there are too few rows" if few_rows else "some are constant or collinear"
        return [
            f"The {width} columns have rank {rank}, as {cause}. Many coefficients predict these rows alike; "
            "these are the smallest in standard units."
        ]


class SquaredRisks(TableRisks, QuadraticRisks):
    """Squared error, with the target y in standard units. It needs only the Moments.

    Attributes
    ----------
    means, covariances
        Of (z, y) in each environment, shapes (K, r + 1) and (K, r + 1, r + 1).
    target_mean, target_sd
        What standardised the target.
    transform
        The matrix from the centred columns (x, y) to (z, y).
    """

    def __init__(self, table: Table) -> None:
        if table.target_is_label and (levels := table.target_levels or ()) != (False, True):
            raise InputError(
                f"The target {quote(table.target)} holds labels ({quote_all(levels, 4)}), and a regression "
                "needs numbers. Use a classifier, such as ERMClassifier or IRMClassifier."
            )
        super().__init__(table)
        moments, pooled = self.table.moments, self.table.moments.pooled
        self.target_mean = pooled.means[0, -1]
        self.target_sd = float(np.sqrt(pooled.covariances[0, -1, -1])) or 1.0
        self.unit = self.target_sd**2

        self.transform = transform = np.zeros((len(moments.columns), 1 + self.whitening.rank))
        transform[:-1, :-1] = self.whitening.basis
        transform[-1, -1] = 1 / self.target_sd
        self.means = (moments.means - pooled.means) @ transform
        self.covariances = transform.T @ moments.covariances @ transform

        with_one = np.column_stack([np.ones(len(self.means)), self.means])
        second = with_one[:, :, None] * with_one[:, None, :]
        second[:, 1:, 1:] += self.covariances
        blocks = second[:, :-1, :-1], second[:, :-1, -1].copy(), second[:, -1, -1].copy()
        QuadraticRisks.__init__(self, *blocks)
        self.expand_about(self.minimise())

    def minimise(self, mixture: Floats | None = None) -> Floats:
        if mixture is None:
            return self.shares @ self.cross_moments  # Over all rows, the design's second moments are I.
        return least_squares(np.tensordot(mixture, self.second_moments, 1), mixture @ self.cross_moments)

    def constant_risks(self) -> Floats:
        return self.covariances[:, -1, -1]

    def lowest_risks(self) -> Floats:
        fits = least_squares(self.second_moments, self.cross_moments)
        return self.target_moments - np.vecdot(fits, self.cross_moments)

    def predictor(self, weights: Floats) -> dict[str, Any]:
        coef, intercept = self.whitening.unwhiten(weights * self.target_sd)
        return {"coef": coef, "intercept": intercept + self.target_mean}

    def loss_slopes(self, weights: Floats, design: Floats, rows: Rows) -> Floats:
        return 2 * (design @ weights - (rows.values[:, -1] - self.target_mean) / self.target_sd)[:, None]

    def score_scatters(self, weights: Floats, target_weight: float = 1.0) -> Floats:
        """Each environment's Σ r²·(1, z)(1, z)', for r = target_weight·y − (1, z)·weights, from the rows."""
        whitening, mean, scale = self.whitening, self.target_mean, target_weight / self.target_sd
        shape = self.second_moments.shape

        def summarise(rows: Rows) -> Floats:
            totals = np.zeros(shape)
            for total, own in zip(totals, by_environment(rows, shape[0]), strict=True):
                design = whitening.design(own.values[:, :-1])
                residuals = (own.values[:, -1] - mean) * scale - design @ weights
                design *= (residuals * np.sqrt(own.side.get("weight", 1.0)))[:, None]
                total += design.T @ design
            return totals

        return self.table.sum_over_rows(summarise)


class CrossEntropyRisks(TableRisks, SoftmaxRisks):
    """Cross-entropy over the sorted `classes`, which needs the rows."""

    resolution = 100 * RIDGE

    def __init__(self, table: Table) -> None:
        table.require_rows("A classifier", instead="fit on the rows, or a regression")
        super().__init__(table)
        self.classes = classes_of(table)
        parts = [self._part(own) for own in by_environment(table.rows(), len(self.counts))]
        SoftmaxRisks.__init__(self, parts, RIDGE)

    def minimise(self, mixture: Floats | None = None) -> Floats:
        return _logistic_regression(self.parts, self.shares if mixture is None else mixture)

    def constant_risks(self) -> Floats:
        shares = np.array([part.indicators @ part.masses for part in self.parts])
        return -np.sum(shares * np.log(np.where(shares > 0, shares, 1)), axis=1)

    def lowest_risks(self) -> Floats:
        fits = [_logistic_regression([part], np.ones(1)) for part in self.parts]
        return np.hstack([SoftmaxRisks([p], RIDGE).values(v) for p, v in zip(self.parts, fits, strict=True)])

    def loss_slopes(self, weights: Floats, design: Floats, rows: Rows) -> Floats:
        chances = softmax((design @ weights.reshape(self.shape) @ self.contrasts).T)[0]
        return np.asarray((chances - self._part(rows).indicators).T @ self.contrasts.T)

    def _part(self, rows: Rows) -> ClassRows:
        design = self.whitening.design(rows.values[:, :-1])
        masses = rows.side.get("weight", np.ones(len(design)))
        positions = class_positions(rows.values[:, -1], self.classes, self.table.target_is_label)
        indicators = positions == np.arange(len(self.classes))[:, None]
        return ClassRows(design, indicators.astype(float), masses / masses.sum())

    def _caveats(self, risks: Floats) -> list[str]:
        # One misclassified row would cost log 2.
        is_separated = bool(self.counts @ risks < np.log(2))
        note = (
            "The predictors separate the classes perfectly, so the coefficients' size is arbitrary and the "
            "probabilities are overconfident. Check that no predictor gives away the target."
        )
        return [*super()._caveats(risks), *([note] if is_separated else [])]

    def predictor(self, weights: Floats) -> dict[str, Any]:
        matrix = weights.reshape(self.shape)
        coef, intercept = self.whitening.unwhiten(matrix if self.shape[1] == 1 else matrix @ self.contrasts)
        return {"coef": coef.T, "intercept": intercept, "classes": self.classes}


def _logistic_regression(parts: Sequence[ClassRows], mixture: Floats) -> Floats:
    risks = SoftmaxRisks(parts, RIDGE)
    start, step = np.zeros(risks.dimension), _THINNING
    if sum(len(part.design) for part in parts) > step * max(30 * risks.dimension, 1000):
        thinned = [
            ClassRows(x[::step].copy("F"), y[:, ::step].copy(), m[::step] / m[::step].sum())
            for x, y, m in parts
        ]
        rough = _logistic_regression(thinned, mixture)
        # A rare column can separate the thinned rows, and throw the fit far off.
        start = rough if np.abs(rough).max() < 10 else start
    return risks.descend(mixture, start)[0]


def classes_of(table: Table) -> tuple[Hashable, ...]:
    """The target's classes, if it has any."""
    levels, target = table.target_levels, quote(table.target)
    if levels is None or not (table.target_is_label or are_whole(levels)):
        raise InputError(
            f"The target {target} is continuous, and a classifier needs classes. Use a regression."
        )
    if len(levels) < 2:
        raise InputError(f"The target {target} has only one class, so there is nothing to tell apart.")
    return levels


def are_whole(levels: Sequence[Hashable]) -> bool:
    """Whether these numbers can be the codes of classes."""
    return not np.mod(np.array(levels), 1).any()


def class_positions(target: Floats, classes: Sequence[Hashable], is_label: bool) -> Ints:
    """Where each value of a table's target column is among its classes."""
    return target.astype(np.int64) if is_label else np.searchsorted(np.array(classes), target)


def by_environment(rows: Rows, count: int) -> Iterator[Rows]:
    """The rows of each of `count` environments in turn."""
    if count == 1:
        return iter([rows])
    order = np.argsort(rows.codes.astype(np.min_scalar_type(count)), kind="stable")
    return map(rows.take, np.split(order, np.cumsum(np.bincount(rows.codes, minlength=count))[:-1]))

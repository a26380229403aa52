"""The penalties on a grid of representations, and the places where they vanish."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from causalinv._support.arrays import Floats
from causalinv.core.logistic import LogisticRisks
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.learners.penalties import d_dist
from theory_checks.algebra.deadline import Deadline
from theory_checks.decomposition import check_predictor, check_representation, predictor_units
from theory_checks.landscapes.poles import poles_on_line
from theory_checks.solutions.descent import classify, descend
from theory_checks.solutions.regions import Statistic, predicts_something

_CELLS_AT_ONCE = 1 << 21
_MOST_NAMED_RIVALS = 4
_PLANE_POLE_LINES = 61


class Mark(NamedTuple):
    """A point to label, in a slice's coordinates."""

    name: str
    point: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Slice:
    """Penalties at Φ = origin + Σ_k s_k·directions[k] with w fixed, summed over the environments.

    Attributes
    ----------
    risks
        The environments.
    origin, directions
        The slice: shapes (p, d) and (1 or 2, p, d).
    w
        The classifier, shape (p,). The predictor is v = Φ'w.
    axes
        The values of each coordinate s_k.
    labels
        What each coordinate means.
    penalty_weight
        The λ of the objective Σ_e R_e(v) + λ·(v'∇R_e(v))².
    ridge
        The regularisation inside D_dist.
    title
        What is shown.
    landmarks
        Predictors to label, by name, such as "causal".
    alpha
        The level of the tests, if the risks are a sample's.
    """

    risks: Risks
    origin: Floats
    directions: Floats
    w: Floats
    axes: tuple[Floats, ...]
    labels: tuple[str, ...]
    penalty_weight: float
    ridge: float
    title: str
    landmarks: Mapping[str, Floats] = field(default_factory=dict)
    alpha: float = 0.05

    @cached_property
    def coordinates(self) -> Floats:
        """Every point of the grid, shape (n, 1 or 2). The last coordinate varies fastest."""
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1).reshape(-1, len(self.axes))

    @cached_property
    def values(self) -> dict[str, Floats]:
        """The penalties "d_dist" (squared loss only), "d_lin" and "irmv1", "risk" and "objective" at each of
        `coordinates`; and for a sample the "pvalue" of v'∇R_e(v) = 0.
        """
        rows = sum(len(p.design) for p in self.risks.parts) if isinstance(self.risks, LogisticRisks) else 0
        environments = len(self.risks.values(self.w @ self.origin))
        cells = len(self.coordinates) * max(8 * environments * self.origin.size, rows * self.risks.dimension)
        parts = np.array_split(self.coordinates, min(cells // _CELLS_AT_ONCE + 1, len(self.coordinates)))
        chunks = [self.at(part) for part in parts]
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    @cached_property
    def solutions(self) -> Floats:
        """The coordinates in view of Theorem 3.3's predictors, at which the IRMv1 penalty is zero.

        For a sample, they are the best points of the stretches that a test at level `alpha` accepts.
        """
        if self.risks.counts is not None:
            return self._accepted()
        return self._zeros((self.w @ self.origin)[None], (self.w @ self.directions)[:, None], np.ones(1))

    @cached_property
    def invariant_representations(self) -> Floats:
        """The coordinates in view at which D_lin is zero, so that w is best on top of Φ itself."""
        if self.risks.counts is None:
            return self._zeros(self.origin, self.directions, self.w)
        # A sample's solution has no weight that is exactly zero, so also try the fits where Φ loses rank.
        shapes = {(self._representations(point) == 0).tobytes(): point for point in self.poles}
        fits = [check_representation(self.risks, self._representations(point)).v for point in shapes.values()]
        located = map(self.locate, [*self.landmarks.values(), *fits])
        kept: list[Floats] = []
        for point in [*(point for point in located if point is not None), *self.solutions]:
            phi, is_new = self._representations(point), not any(self._are_same(point, p) for p in kept)
            if is_new and check_representation(self.risks, phi, self.predictors(point), alpha=self.alpha):
                kept.append(point)
        return np.array(kept).reshape(-1, len(self.axes))

    @cached_property
    def poles(self) -> Floats:
        """Coordinates in view towards which D_dist grows without bound. In a plane they lie along lines."""
        if self.ridge or not isinstance(self.risks, QuadraticRisks):
            return np.zeros((0, len(self.axes)))
        found = []
        for along, axis in enumerate(self.axes):
            other = self.axes[len(self.axes) - 1 - along]
            for across in np.linspace(other[0], other[-1], _PLANE_POLE_LINES if len(self.axes) == 2 else 1):
                start, step = np.full(len(self.axes), across), np.eye(len(self.axes))[along]
                start[along] = 0
                line = self._representations(start), self.directions[along]
                found += [start + s * step for s in poles_on_line(self.risks, *line, self.w, *axis[[0, -1]])]
        return np.array(found).reshape(-1, len(self.axes))

    @cached_property
    def marks(self) -> list[Mark]:
        """The landmarks in view, and each solution that is none of them, named a rival if there are few."""
        marks: list[Mark] = []
        for name, v in {"0": 0 * self.w @ self.origin, **self.landmarks}.items():
            if (point := self.locate(v)) is None:
                continue
            if same := [i for i, mark in enumerate(marks) if self._are_near(mark.point, point, 1e-5)]:
                marks[same[0]] = Mark(f"{marks[same[0]].name} = {name}", point)
            else:
                marks.append(Mark(name, point))
        check = partial(check_predictor, self.risks, tolerance=1e-6, alpha=self.alpha)
        invariant = [mark.point for mark in marks if check(self.predictors(mark.point))]
        rivals = [point for point in self.solutions if not any(self._are_same(point, p) for p in invariant)]
        rivals.sort(key=lambda point: self.risks.values(self.predictors(point)).sum())
        word = "rival" if {"causal", "reference"} & self.landmarks.keys() else "invariant"
        if len(rivals) > _MOST_NAMED_RIVALS:
            return [*marks, Mark(f"best {word}", rivals[0])]
        return marks + [Mark(word, point) for point in rivals]

    def locate(self, v: Floats) -> Floats | None:
        """The coordinates of a predictor, or None if it is not in view."""
        units = predictor_units(self.risks)
        steps, goal = self.w @ self.directions * units, (v - self.w @ self.origin) * units
        point, _, rank, _ = np.linalg.lstsq(steps.T, goal)
        slack, (centre, reach) = 1e-7 * (np.linalg.norm(goal) + np.abs(steps).max()), self._view
        is_in_slice = rank == len(steps) and np.linalg.norm(point @ steps - goal) <= slack
        is_in_view = (np.abs(point - centre) <= reach * (1 + 1e-6)).all()
        return point.astype(float) if is_in_slice and is_in_view else None

    def predictors(self, coordinates: Floats) -> Floats:
        """v = Φ'w at each row of `coordinates`."""
        return self.w @ self.origin + coordinates @ (self.w @ self.directions)

    def at(self, coordinates: Floats) -> dict[str, Floats]:
        """The same quantities as `values`, at each row of `coordinates`."""
        phi, v = self._representations(coordinates), self.predictors(coordinates)
        risks, gradients = self.risks.evaluate(v)
        penalty, risk = np.square(gradients @ v[..., None]).sum(axis=(1, 2)), risks.sum(axis=1)
        found = {}
        if isinstance(self.risks, QuadraticRisks):
            found["d_dist"] = d_dist(self.risks, phi, self.w, ridge=self.ridge).sum(axis=1)
        found["d_lin"] = np.square(gradients @ phi.mT / 2).sum(axis=(1, 2))
        found |= {"irmv1": penalty, "risk": risk, "objective": risk + self.penalty_weight * penalty}
        if self.risks.counts is not None:
            found["pvalue"] = chdtrc(risks.shape[1], np.square(self._statistic(v)[0]).sum(axis=1))
        return found

    @cached_property
    def _view(self) -> tuple[Floats, Floats]:
        """The middle of the view, and the distance from there to its edges."""
        low, high = np.array([axis[[0, -1]] for axis in self.axes]).T
        return (low + high) / 2, (high - low) / 2

    @cached_property
    def _statistic(self) -> Statistic:
        """The test, with the variances that the rows show at the first landmark."""
        anchor = next((v for v in self.landmarks.values() if v.any()), None)
        return Statistic(self.risks) if anchor is None else Statistic(self.risks).measured_at(anchor)

    def _representations(self, coordinates: Floats) -> Floats:
        phi = self.origin + np.tensordot(coordinates, self.directions, 1)
        terms = np.abs(self.origin) + np.tensordot(self._view[1], np.abs(self.directions), 1)
        # Round-off must not pass for a feature: D_dist would magnify it.
        return np.where(np.abs(phi) > 1e-13 * terms, phi, 0)

    def _are_near(self, first: Floats, second: Floats, distance: float) -> bool:
        return bool((np.abs(first - second) <= distance * self._view[1]).all())

    def _are_same(self, first: Floats, second: Floats) -> bool:
        """Whether two solutions coincide; for a sample, whether the test accepts all that lies between."""
        if self._are_near(first, second, 1e-4) or self.risks.counts is None:
            return self._are_near(first, second, 1e-4)
        return bool((self.at(np.linspace(first, second, 9))["pvalue"] >= self.alpha / 10).all())

    def _starts(self, count: int) -> Floats:
        return np.array([*itertools.product(np.linspace(-1, 1, count), repeat=len(self.axes))])

    def _accepted(self) -> Floats:
        (centre, reach), steps = self._view, self.w @ self.directions
        starts = self._starts(20 if len(reach) == 1 else 6 if isinstance(self.risks, LogisticRisks) else 12)
        ends, _ = self._statistic.descend(starts, self.predictors(centre), steps.T * reach, Deadline(10))
        found = [point for point in [self.locate(0 * steps[0])] if point is not None]
        ends = centre + reach * ends[(np.abs(ends) <= 1).all(axis=1)]
        for point in ends[np.sort(np.unique((ends / reach).round(3), axis=0, return_index=True)[1])]:
            v = self.predictors(point)
            is_useful = predicts_something(self.risks, v, self.alpha)
            is_new = is_useful and not any(self._are_same(point, p) for p in found)
            if is_new and check_predictor(self.risks, v, alpha=self.alpha):
                found.append(point)
        return np.array(sorted(found, key=tuple)).reshape(-1, len(reach))

    def _zeros(self, origin: Floats, directions: Floats, w: Floats) -> Floats:
        """Solve Φ∇R_e(Φ'w) = 0 on a slice, whose view is mapped onto [−1, 1] in each coordinate."""
        (centre, reach), zero = self._view, np.zeros(self.risks.dimension)
        origin, directions = origin + np.tensordot(centre, directions, 1), reach[:, None, None] * directions
        largest = np.abs(origin) + np.abs(directions).sum(axis=0)
        terms = np.abs(self.risks.hessians(zero)) @ (np.abs(w) @ largest) + np.abs(self.risks.gradients(zero))
        sizes = (terms @ largest.T)[:, :, None] / 2 + 1e-300

        def system(points: Floats) -> tuple[Floats, Floats]:
            phi = origin + np.tensordot(points, directions, 1)
            gradients = self.risks.gradients(w @ phi)
            turns = self.risks.hessians(w @ phi) @ (w @ directions).T
            jacobians = np.tensordot(gradients, directions.T, 1) + phi[:, None] @ turns
            values = (gradients @ phi.mT)[..., None] / sizes
            return values.reshape(len(points), -1), (jacobians / sizes).reshape(len(points), -1, len(reach))

        found = descend(system, self._starts(41 if len(reach) == 1 else 13))
        in_view = found[(np.abs(found) <= 1 + 1e-6).all(axis=1)]
        zeros = centre + reach * np.vstack(classify(system, in_view, np.random.default_rng(0)))
        return zeros[np.lexsort(zeros.T[::-1])]

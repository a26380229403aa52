"""Real solutions from many starts, sorted into isolated points and points on a continuum."""

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv.core.risks import Risks
from causalinv.core.whitening import whitening_basis
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.levenberg_marquardt import System, minimise

STARTS = 200
ZERO = 1e-12
_NEIGHBOUR_DISTANCE = 0.01
_NEIGHBOUR_TRIES = 6
_MOST_SINGULAR_POINTS = 200


def conditions(risks: Risks, v: Floats) -> tuple[Floats, Floats]:
    """Theorem 3.3's v'∇R_e(v) at predictors of shape (..., d), and their gradients, (..., m, d)."""
    gradients = risks.evaluate(v)[1]
    bends = (risks.hessians(np.nan_to_num(v)) @ v[..., None, :, None])[..., 0]
    return (gradients @ v[..., None])[..., 0], gradients + bends


def search_basis(risks: Risks, *, square: bool = False) -> Floats:
    """Columns in which the risks are round at 0, and each environment's own optimum is about 1 away."""
    origin = np.zeros(risks.dimension)
    basis = whitening_basis(risks.hessians(origin).mean(axis=0), square=square)
    return basis * (np.linalg.norm(risks.gradients(origin) @ basis, axis=1).max() or 1)


def random_starts(rng: np.random.Generator, dimension: int) -> Floats:
    """The point 0, which is always a solution, and then points of many lengths around 1."""
    lengths = np.append(0, np.exp(rng.normal(size=STARTS - 1)) / np.sqrt(dimension))
    return rng.normal(size=(STARTS, dimension)) * lengths[:, None]


def descend(
    system: System, starts: Floats, tolerance: float = ZERO, deadline: Deadline | None = None
) -> Floats:
    """The solutions that the starts lead to, the most accurate first. `system` should be of size about 1."""
    points, residuals = minimise(system, starts, steps=150, deadline=deadline)
    errors = residuals / (1 + np.square(points).sum(axis=1))
    return points[np.argsort(errors, kind="stable")[: (errors < tolerance).sum()]]


def classify(
    system: System, points: Floats, rng: np.random.Generator, tolerance: float = ZERO
) -> tuple[Floats, Floats]:
    """Split solutions into the distinct isolated ones, and those with other solutions all around them."""
    if not len(points):
        return points, points
    strengths = np.linalg.svd(system(points)[1], compute_uv=False)
    # Within the tolerance, a double root can split into two whose gradients are this far from dependent.
    is_regular = strengths[:, -1] > np.sqrt(tolerance)
    if is_regular.any() and strengths.shape[1] < points.shape[1]:
        # Fewer equations than unknowns, with independent gradients: the implicit function theorem applies.
        regular, samples = points[:0], points[is_regular]
    else:
        regular, samples = _distinct(points[is_regular], np.sqrt(tolerance)), points[:0]
    singular = _distinct(points[~is_regular], _NEIGHBOUR_DISTANCE / 5)[:_MOST_SINGULAR_POINTS]
    has_neighbour = _has_neighbour(system, singular, rng, tolerance)
    return np.vstack([regular, singular[~has_neighbour]]), np.vstack([samples, singular[has_neighbour]])


def _distinct(points: Floats, distance: float) -> Floats:
    kept = []
    while len(points):
        kept.append(points[0])
        points = points[np.linalg.norm(points - points[0], axis=1) > distance]
    return np.array(kept).reshape(-1, points.shape[1])


def _has_neighbour(system: System, centres: Floats, rng: np.random.Generator, tolerance: float) -> Bools:
    """Whether a small sphere around each centre holds a solution too."""
    if not len(centres):
        return np.zeros(0, dtype=bool)

    def linearise(pairs: Floats) -> tuple[Floats, Floats]:
        directions = pairs[:, 1]
        values, jacobians = system(pairs[:, 0] + _NEIGHBOUR_DISTANCE * directions)
        along_sphere = jacobians - jacobians @ directions[:, :, None] * directions[:, None, :]
        return values, _NEIGHBOUR_DISTANCE * along_sphere

    def turn(pairs: Floats, steps: Floats) -> Floats:
        directions = pairs[:, 1] + steps
        return np.stack([pairs[:, 0], directions / np.linalg.norm(directions, axis=1, keepdims=True)], axis=1)

    repeated = np.repeat(centres, _NEIGHBOUR_TRIES, axis=0)
    starts = turn(np.stack([repeated, 0 * repeated], axis=1), rng.normal(size=repeated.shape))
    residuals = minimise(linearise, starts, turn, steps=100)[1].reshape(-1, _NEIGHBOUR_TRIES).min(axis=1)
    return residuals < tolerance * (1 + np.square(centres).sum(axis=1))

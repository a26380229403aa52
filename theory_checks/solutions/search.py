"""Real solutions from many starts, sorted into isolated points and points on a continuum."""

from collections.abc import Callable

import numpy as np

from causalinv._support.arrays import Bools, Floats
from theory_checks.algebra.levenberg_marquardt import minimise, normal_equations
from theory_checks.decomposition import predictor_units
from theory_checks.risks import Risks
from theory_checks.solutions.result import Solutions

# Maps points (n, d) to the equations' values (n, m) and Jacobians (n, m, d). Both should be of size about 1.
System = Callable[[Floats], tuple[Floats, Floats]]

STARTS = 200
ZERO = 1e-12
_NEIGHBOUR_DISTANCE = 0.01
_NEIGHBOUR_TRIES = 6
_MOST_SINGULAR_POINTS = 200


def search_predictors(risks: Risks, *, random_state: int | None = 0) -> Solutions:
    """Look for solutions of v'∇R_e(v) = 0 under any smooth loss, such as `LogisticRisks`.

    A search can miss some. For the squared loss, `invariant_predictors` finds them all.
    """
    rng, origin = np.random.default_rng(random_state), np.zeros(risks.dimension)
    units, curvatures = predictor_units(risks), risks.hessians(origin)
    values, vectors = np.linalg.eigh(curvatures.mean(axis=0) / units / units[:, None])
    basis = vectors / np.sqrt(np.where(values > ZERO, values, 1)) / units[:, None]
    basis *= np.linalg.norm(risks.gradients(origin) @ basis, axis=1).max() or 1
    sizes = np.trace(basis.T @ curvatures @ basis, axis1=1, axis2=2) / risks.dimension + 1e-300

    def system(y: Floats) -> tuple[Floats, Floats]:
        v = (y @ basis.T)[:, :, None]
        gradients = risks.gradients(v[..., 0]) / sizes[:, None]
        bends = (risks.hessians(v[..., 0]) @ v[:, None])[..., 0] / sizes[:, None]
        return (gradients @ v)[..., 0], (gradients + bends) @ basis

    found = descend(system, random_starts(rng, risks.dimension))
    # Where classes separate, the equations also fade to zero as the loss flattens out. That is no solution.
    flatness = np.trace(risks.hessians(found @ basis.T).sum(axis=1), axis1=1, axis2=2)
    isolated, samples = classify(system, found[flatness >= 1e-8 * np.trace(curvatures.sum(axis=0))], rng)
    method = f"They were found numerically, from {STARTS} starts."
    return Solutions(isolated @ basis.T, (None,) * len(isolated), samples @ basis.T, False, method)


def random_starts(rng: np.random.Generator, dimension: int) -> Floats:
    """The point 0, which is always a solution, and then points of many lengths around 1."""
    lengths = np.append(0, np.exp(rng.normal(size=STARTS - 1)) / np.sqrt(dimension))
    return rng.normal(size=(STARTS, dimension)) * lengths[:, None]


def descend(system: System, starts: Floats, tolerance: float = ZERO) -> Floats:
    """The solutions that the starts lead to, the most accurate first."""
    points, residuals = minimise(lambda y: normal_equations(*system(y)), starts, steps=150)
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

    def linearise(pairs: Floats) -> tuple[Floats, Floats, Floats]:
        directions = pairs[:, 1]
        values, jacobians = system(pairs[:, 0] + _NEIGHBOUR_DISTANCE * directions)
        along_sphere = jacobians - jacobians @ directions[:, :, None] * directions[:, None, :]
        return normal_equations(values, _NEIGHBOUR_DISTANCE * along_sphere)

    def turn(pairs: Floats, steps: Floats) -> Floats:
        directions = pairs[:, 1] + steps
        return np.stack([pairs[:, 0], directions / np.linalg.norm(directions, axis=1, keepdims=True)], axis=1)

    repeated = np.repeat(centres, _NEIGHBOUR_TRIES, axis=0)
    starts = turn(np.stack([repeated, 0 * repeated], axis=1), rng.normal(size=repeated.shape))
    residuals = minimise(linearise, starts, turn, steps=100)[1].reshape(-1, _NEIGHBOUR_TRIES).min(axis=1)
    return residuals < tolerance * (1 + np.square(centres).sum(axis=1))

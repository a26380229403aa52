"""Every real solution of Theorem 3.3's equations under the squared loss, where they are ellipsoids."""

from contextlib import suppress
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.core.risks import QuadraticRisks
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.algebra.levenberg_marquardt import System, minimise
from theory_checks.moment_input import AffineMaps
from theory_checks.solutions.descent import STARTS, ZERO, classify, descend, random_starts
from theory_checks.solutions.homotopy import solve_quadrics
from theory_checks.solutions.result import Solutions
from theory_checks.solutions.search import search_predictors

LARGEST_DIMENSION = 12
_LARGEST_EXACT_DIMENSION = 4
_LOOSEST_TOLERANCE = 1e-7
# Sampling error can easily move the best multiple of v this far from 1.
_NEAR_MISS = 0.1


def invariant_predictors(
    second_moments: Any, cross_moments: Any = None, *, alpha: float = 0.05, time_limit: float = 30.0
) -> Solutions:
    """Find the real v with v'(Σ_e v − c_e) = 0 in every environment (Theorem 3.3, squared loss).

    Exact moments are solved exactly up to d = 4. Otherwise a homotopy follows 2^d paths, up to d = 12.
    With fewer than d independent environments the solutions usually form a continuum, which is reported.

    Parameters
    ----------
    second_moments
        Σ_e = E[XX'], shape (m, d, d). What counts as exact is as for `general_position`. Or give
        `QuadraticRisks` alone, which know if they are a sample's: see `search_predictors` for those.
    cross_moments
        c_e = E[XY], shape (m, d).
    alpha
        The level of the test, for a sample.
    time_limit
        Seconds of processor time, after which the result says that it may be incomplete.
    """
    if isinstance(risks := second_moments, QuadraticRisks) and cross_moments is None:
        if risks.counts is not None:
            return search_predictors(risks, alpha=alpha, time_limit=time_limit)
        second_moments, cross_moments = risks.second_moments, risks.cross_moments
    deadline = Deadline(time_limit)
    maps = AffineMaps.read(second_moments, cross_moments, "cross_moments")
    if maps.dimension > LARGEST_DIMENSION:
        raise InputError(f"Solutions are listed up to {LARGEST_DIMENSION} dimensions, not {maps.dimension}.")
    if maps.exact is not None and len(maps.independent) >= maps.dimension <= _LARGEST_EXACT_DIMENSION:
        with suppress(OutOfTime):
            if solutions := solve_exactly(maps, deadline.share(0.5)):
                return solutions
    return solve_numerically(maps, deadline)


def solve_exactly(maps: AffineMaps, deadline: Deadline) -> Solutions | None:
    """By a Gröbner basis. None if the complex solutions are infinitely many."""
    import sympy

    from theory_checks.algebra.real_roots import real_roots

    ring, *v = sympy.ring(sympy.symbols(f"v:{maps.dimension}"), sympy.QQ)
    z = np.fromiter([*v, ring.one], object)
    equations = (maps.spanning @ z @ z[:-1]).tolist()
    if (roots := real_roots(equations, ring.symbols, deadline)) is None:
        return None
    points, exact = np.array([root.point for root in roots]), tuple(root.exact for root in roots)
    return Solutions(points, points[:0], True, "They were found exactly, by a Gröbner basis.", exact)


def solve_numerically(maps: AffineMaps, deadline: Deadline) -> Solutions:
    """By descent from the ends of a homotopy, where there are enough equations, and from random starts."""
    rng, balanced = np.random.default_rng(0), maps.balanced
    blocks = balanced.mixtures if len(balanced.mixtures) else balanced.blocks
    forms = np.pad(blocks, ((0, 0), (0, 1), (0, 0)))
    forms = (forms + forms.mT) / 2

    def system(y: Floats) -> tuple[Floats, Floats]:
        z = np.column_stack([y, np.ones(len(y))])
        halves = np.tensordot(z, forms, (1, 2))
        return (halves @ z[:, :, None])[..., 0], 2 * halves[:, :, :-1]

    starts, is_complete = random_starts(rng, maps.dimension), False
    method = f"They were found numerically, from {STARTS} starts."
    if len(forms) >= maps.dimension:
        with suppress(OutOfTime):
            ends, is_complete = solve_quadrics(forms, rng, deadline)
            slack = 1e-6 if is_complete else 0.1
            is_real = np.abs(ends.imag).max(axis=1) < slack * (1 + np.abs(ends).max(axis=1))
            starts = np.vstack([starts, ends[is_real].real])
            method = f"They were found numerically, by a homotopy along {2**maps.dimension:,} paths"
            method += "." if is_complete else ", some of which ended at multiple or non-isolated roots."
    # The moments' round-off is magnified by nearly collinear predictors and by nearly equal environments.
    tolerance = max(ZERO, balanced.noise / balanced.strengths.min(initial=1))
    if tolerance > _LOOSEST_TOLERANCE:
        tolerance, is_complete = _LOOSEST_TOLERANCE, False
        method += " The moments are too ill-conditioned for floats to settle them."
    found = descend(system, starts, tolerance)
    isolated, samples = map(balanced.original, classify(system, found, rng, tolerance))
    if maps.exact is None and is_complete and _has_near_miss(maps, system, starts, tolerance):
        is_complete = False
        method += " Others nearly solve the equations. If these moments are a sample's, pass its "
        method += "QuadraticRisks in their place, to have them tested."
    return Solutions(isolated, samples, is_complete and not len(samples), method)


def _has_near_miss(maps: AffineMaps, system: System, starts: Floats, tolerance: float) -> bool:
    """Whether descent gets stuck at some v whose best multiple is nearly 1 in every environment."""
    y, residuals = minimise(system, starts, steps=150)
    y = y[residuals > np.sqrt(tolerance) * np.square(y).sum(axis=1) + tolerance]
    blocks = maps.balanced.blocks
    squares = np.einsum("ni,eij,nj->ne", y, blocks[:, :, :-1], y)
    return bool((np.abs(squares + y @ blocks[:, :, -1].T) < _NEAR_MISS * squares).all(axis=1).any())

"""A subspace that holds every solution, found from pairs of environments in exact arithmetic."""

from itertools import combinations

import numpy as np

from causalinv.core.precision import RANK_TOLERANCE
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions, kernel


def feasible_span(second_moments: Rationals, cross_moments: Rationals, deadline: Deadline) -> Rationals:
    """Columns that span every real v with v'(Σ_e v − c_e) = 0 in all environments.

    Where two environments share c, their equations differ by v'(Σ − Σ')v. If that matrix is semi-definite,
    as when one environment only adds noise to an effect of the target, v must lie in its kernel.
    """
    basis = fractions(np.eye(cross_moments.shape[1], dtype=int))
    while basis.size and (smaller := _one_step(second_moments, cross_moments, deadline)) is not None:
        basis, cross_moments = basis @ smaller, cross_moments @ smaller
        second_moments = smaller.T @ second_moments @ smaller
    return basis


def _one_step(second_moments: Rationals, cross_moments: Rationals, deadline: Deadline) -> Rationals | None:
    alike: dict[tuple[object, ...], list[Rationals]] = {}
    for matrix, vector in zip(second_moments, cross_moments, strict=True):
        alike.setdefault(tuple(vector), []).append(matrix)
    for first, second in (pair for group in alike.values() for pair in combinations(group, 2)):
        deadline.check()
        gap = (first - second).astype(float)
        sizes = np.sqrt(np.abs(np.diagonal(gap))) + (np.diagonal(gap) == 0)
        values = np.linalg.eigvalsh(gap / sizes / sizes[:, None])
        signs = np.sign(values[np.abs(values) > RANK_TOLERANCE])
        # The eigenvalues that floats cannot tell from zero are zero if the exact kernel is as large.
        if len(set(signs)) == 1 and (found := kernel(first - second)).shape[1] == len(gap) - len(signs):
            return found
    return None

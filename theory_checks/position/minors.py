"""An exact decision in small dimension, from the real roots of the minors of G(x)."""

from math import comb

import numpy as np

from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.determinants import minors
from theory_checks.moment_input import AffineMaps
from theory_checks.position.confirmation import exact_witness
from theory_checks.position.result import Decision

_MOST_MINORS = 3000
_LARGEST_MINOR = 4


def decide_by_minors(maps: AffineMaps, degree: int, deadline: Deadline) -> Decision | None:
    """Decide the rank condition by Gröbner bases. None if that is too large, or the roots are not finite."""
    dimension, size = maps.dimension, maps.dimension - degree + 1
    if size > _LARGEST_MINOR or comb(len(maps.independent), size) * comb(dimension, size) > _MOST_MINORS:
        return None
    import sympy

    from theory_checks.algebra.real_roots import real_roots

    ring, *x, inverse = sympy.ring(sympy.symbols(f"x:{dimension}, inverse"), sympy.QQ)
    g = (maps.spanning @ np.fromiter([*x, ring.one], object)).tolist()
    equations = minors(g, deadline, size)
    is_cone = not maps.blocks[:, :, -1].any()
    is_settled = True
    # In turn, each coordinate is the first that is not zero.
    for first in range(dimension):
        chart = [*x[:first], x[first] * inverse - 1, *[x[first] - 1] * is_cone]
        roots = real_roots([*chart, *equations], ring.symbols, deadline)
        is_settled &= roots is not None
        for root in roots or []:
            if root.exact:
                return exact_witness(np.array(root.exact[:-1], dtype=object))
            method = "The witness is a real root of the minors of G(x), isolated exactly by a Gröbner basis."
            return Decision("fails", method, root.point[:-1])
    method = "Proved by Gröbner bases: the minors of G(x) have no common real root but perhaps x = 0."
    return Decision("holds", method) if is_settled else None

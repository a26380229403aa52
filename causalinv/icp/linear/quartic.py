"""Σr⁴ for every set of a walk, without the rows.

Σ(z'w)⁴ is a quartic polynomial in the weights w of the remaining columns. Adding column x to the regression
substitutes −Σ slope_a·w_a for w_x. Monomials are ordered by their highest column first, so that those without
x come first, followed by the cofactors of x, x², x³ and x⁴.
"""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv._support.compiling import hot, step
from causalinv.icp.linear.elimination import lay_out

# Round-off in one coefficient reaches Σr⁴ multiplied by four weights. This share of the largest coefficient
# allows for hundreds of such errors.
_ROUND_OFF = 1e-13


class Quartic(NamedTuple):
    """The polynomial in each slot and lane of a Workspace. With no lanes, there is none.

    Attributes
    ----------
    terms
        From ``start[slot]`` on, the coefficients.
    round_off
        The error allowed for in Σr⁴, for weights of length 1.
    cofactors
        Scratch space for Horner's rule.
    times
        By degree, monomial and column: the position of their product.
    """

    terms: Floats
    round_off: float
    cofactors: Floats
    times: Ints
    start: Ints


def coefficients(products: Floats, width: int) -> Floats:
    """The polynomial whose sums of four columns, by pairs i ≥ j and k ≥ l, are `products`."""
    times, (high, low) = _times(width), np.tril_indices(width)
    monomials = times[3, times[2, np.arange(len(high))[:, None], high], low]
    orderings = np.where(high == low, 1.0, 2.0)
    return np.bincount(monomials.ravel(), (products * orderings * orderings[:, None]).ravel()).astype(float)


def new_quartic(terms: Floats, width: int, lanes: int, revisited: int) -> Quartic:
    """Put the same `terms` in every lane of the top slot. No terms give an empty Quartic."""
    if not len(terms):
        width = lanes = 0
    start, end = lay_out(_count(np.arange(width + 1), 4), revisited)
    polynomials = np.zeros((end, lanes))
    polynomials[start[-1] : start[-1] + len(terms)] = terms[:, None]
    fourth_powers = terms[_count(np.arange(width) + 1, 4) - 1]
    return Quartic(
        terms=polynomials,
        round_off=_ROUND_OFF * float(fourth_powers.max(initial=0)),
        cofactors=np.zeros((2, _count(width, 3), lanes)),
        times=_times(width),
        start=start,
    )


@hot
def substitute(quartic: Quartic, slopes: Floats, parent: int, x: int) -> None:
    """Follow `add_column`, by Horner's rule in the weight of column x."""
    lanes = quartic.terms.shape[1]
    if not lanes:
        return
    source = quartic.start[parent] + _count(x + 1, 4) - 1
    inner, inner_size = quartic.terms[source:], 1
    for degree in range(1, 5):
        size = inner_size * (x + degree - 1) // degree
        source -= size
        outer = quartic.terms[quartic.start[x] :] if degree == 4 else quartic.cofactors[degree % 2]
        for monomial in range(size):
            for lane in range(lanes):
                outer[monomial, lane] = quartic.terms[source + monomial, lane]
        for monomial in range(inner_size):
            for a in range(x):
                product = outer[quartic.times[degree - 1, monomial, a]]
                for lane in range(lanes):
                    product[lane] -= slopes[a, lane] * inner[monomial, lane]
        inner, inner_size = outer, size


@step
def fourth_power_range(quartic: Quartic, slot: int, lane: int, norm: float) -> tuple[float, float]:
    """Bounds below and above Σr⁴ for one set, whose weights have the squared length `norm`."""
    value, error = quartic.terms[quartic.start[slot], lane], quartic.round_off * norm * norm
    return value - error, value + error


@step
def _count(columns: Ints, degree: int) -> Ints:
    """How many monomials of this degree there are in so many columns."""
    count = columns
    for power in range(1, degree):
        count = count * (columns + power) // (power + 1)
    return count


@lru_cache(maxsize=4)
def _times(width: int) -> Ints:
    times = np.zeros((4, _count(width, 3), width), dtype=np.int64)

    def position(factors: Ints) -> Ints:
        return np.sum([_count(factors[..., place], place + 1) for place in range(factors.shape[-1])], axis=0)

    times[0, :1] = np.arange(width)
    for degree in range(1, 4):
        monomials = np.array(list(combinations_with_replacement(range(width), degree)), dtype=np.int64)
        monomials = monomials.reshape(-1, degree)
        products = np.empty((len(monomials), width, degree + 1), dtype=np.int64)
        products[..., :degree], products[..., degree] = monomials[:, None], np.arange(width)
        times[degree, position(monomials)] = position(np.sort(products))
    return times

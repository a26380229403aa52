"""From a point where G(x) loses rank in floating point, to a witness that holds for exact moments."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from causalinv._support.arrays import Floats
from theory_checks.algebra import rational
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals
from theory_checks.moment_input import AffineMaps
from theory_checks.position.result import Decision

_DENOMINATORS = (1, 10, 1000, 100_000)
_MOST_DIGITS = 280
_MOST_UNKNOWNS = 500


def exact_witness(x: Rationals) -> Decision:
    """The decision for a rational x at which the rank is known to be too low."""
    method = "The witness was confirmed in exact arithmetic."
    return Decision("fails", method, x.astype(float), tuple(x))


@dataclass
class Confirmation:
    """Tries to prove a witness near `x`: by rounding it, or else by refining it far beyond round-off."""

    maps: AffineMaps
    degree: int
    backward_errors: Callable[[Floats], Floats]
    deadline: Deadline

    def by_rounding(self, x: Floats) -> Decision | None:
        """Round x, or else the kernel of G(x), to simple fractions."""
        return self._round(x, self._kernel(x)[0], _DENOMINATORS)

    def by_refining(self, x: Floats) -> Decision | None:
        """Run Newton's method on G(x)·U = 0 with exact residuals, to far more digits than the input has."""
        assert self.maps.exact is not None
        bits = max(max(abs(cell.numerator), cell.denominator).bit_length() for cell in self.maps.exact.flat)
        digits = 60 + 3 * math.ceil(bits * math.log10(2))
        if len(x) + (len(x) - self.degree) * self.degree > _MOST_UNKNOWNS:
            return None
        for point, kernel, error in self._newton(x):
            # Where some b_e are zero, G(0) loses rank too, and Newton's method may run to that excluded x.
            if np.abs(point.astype(float) - x).max() > np.abs(x).max() / 2:
                return None
            if error <= 10.0 ** -min(digits, _MOST_DIGITS):
                rounded = self._round(point, kernel, (10 ** (min(digits, _MOST_DIGITS) // 2 - 6),))
                method = f"The witness was refined until G(x) lost rank to {digits} digits."
                approximate = Decision("fails", method, point.astype(float))
                return rounded or (approximate if digits <= _MOST_DIGITS else None)
        return None

    def _round(self, x: Rationals, kernel: Rationals, denominators: tuple[int, ...]) -> Decision | None:
        integers, floor = self.maps.integers, len(x) - self.degree
        for denominator in denominators:
            for point in self.deadline.watch((x, x / np.abs(x).max())):
                point = rational.nearest_fractions(point, denominator)
                if point.any() and self.backward_errors(point.astype(float)[None])[0] < 1e-9:
                    whole = rational.common_denominator(np.append(point, 1))[0]
                    if rational.rank(integers @ whole) <= floor:
                        return exact_witness(point)
        for denominator in self.deadline.watch(denominators):
            whole = rational.whole_rows(rational.nearest_fractions(kernel.T, denominator))
            equations = (whole @ integers).reshape(-1, len(x) + 1)
            if len(rational.independent_modulo_prime(rational.residues(equations))) > len(x):
                continue
            if (solution := rational.nonzero_solution(equations[:, :-1], -equations[:, -1])) is not None:
                return exact_witness(solution)
        return None

    def _kernel(self, x: Floats) -> tuple[Floats, list[int]]:
        """A basis of G(x)'s weakest r directions that is the identity in r rows, and the other rows."""
        balanced = self.maps.balanced
        g = self._unit_blocks() @ np.append(x, 1) @ balanced.whitener
        basis = balanced.whitener @ np.linalg.eigh(g.T @ g)[1][:, : self.degree]
        order = scipy.linalg.qr(basis.T, pivoting=True, mode="r")[1]
        kernel = basis @ np.linalg.inv(basis[order[: self.degree]])
        kernel[order[: self.degree]] = np.eye(self.degree)
        return kernel, order[self.degree :].tolist()

    def _unit_blocks(self) -> Floats:
        return (self.maps.integers / self._largest()[:, None, None]).astype(float)

    def _largest(self) -> Rationals:
        return np.abs(self.maps.integers).max(axis=(1, 2), initial=1)

    def _newton(self, start: Floats) -> Iterator[tuple[Rationals, Rationals, float]]:
        """Iterates and their relative residuals, for as long as each step gains a few digits."""
        floats, (kernel, free) = self._unit_blocks(), self._kernel(start)
        along_x = (kernel.T @ floats[:, :, :-1]).reshape(-1, len(start))
        along_kernel = np.kron((floats @ np.append(start, 1))[:, free], np.eye(self.degree))
        jacobian = np.hstack([along_x, along_kernel])
        units = np.append(np.full(len(start), np.abs(start).max()), np.ones(along_kernel.shape[1]))
        inverse = units[:, None] * np.linalg.pinv(jacobian * units, rcond=1e-11)
        size = np.abs(jacobian * units).max(initial=1e-300)
        x, basis, previous = rational.fractions(start), rational.fractions(kernel), np.inf
        while True:
            self.deadline.check()
            whole_x, x_denominator = rational.common_denominator(np.append(x, 1))
            whole_basis, basis_denominator = rational.common_denominator(basis)
            denominators = self._largest()[:, None] * x_denominator * basis_denominator
            residuals = (self.maps.integers @ whole_x @ whole_basis / denominators).astype(float)
            error = np.abs(residuals).max() / size
            if not error <= previous / 100:
                return
            yield x, basis, error
            step, previous = rational.fractions(inverse @ residuals.ravel()), error
            x = x - step[: len(x)]
            basis[free] -= step[len(x) :].reshape(len(free), self.degree)

"""A matrix and a vector per environment, as a user gives them: checked, and exact where they can be."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats, finite_array
from causalinv._support.errors import InputError, quote
from causalinv.core.whitening import whitening_basis
from theory_checks.algebra import rational
from theory_checks.algebra.rational import Rationals

# A float that equals a fraction this simple, such as 0.04, was meant as that fraction.
_SIMPLE_DENOMINATOR = 10_000
_LARGEST_SIMPLE = 1e6
_RATIONAL_TEXT = re.compile(r"\s*[-+]?(\d{1,1000}(/0*[1-9]\d{0,1000})?|\d{0,1000}\.\d{1,1000})\s*")
_ROUND_OFF = 1e-12


@dataclass(frozen=True, eq=False)
class AffineMaps:
    """The maps x ↦ Σ_e x − b_e of m environments, as blocks [Σ_e, −b_e] of shape (m, d, d + 1).

    Attributes
    ----------
    blocks
        The blocks as floats.
    exact
        The same as fractions, if that is how they were meant.
    """

    blocks: Floats
    exact: Rationals | None

    @classmethod
    def read(cls, second_moments: Any, vectors: Any, name: str) -> "AffineMaps":
        """Check m symmetric positive semi-definite matrices and m vectors."""
        matrices, offsets = _numbers("second_moments", second_moments), _numbers(name, vectors)
        if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
            raise InputError(f"second_moments needs one d × d matrix per environment, not {matrices.shape}.")
        shape = matrices.shape[:2]
        if offsets.shape not in (shape, (*shape, 1)):
            raise InputError(f"{name} needs one vector per environment, {shape}, not {offsets.shape}.")
        _check_semidefinite(finite_array("second_moments", matrices))
        finite_array(name, offsets)
        blocks = np.concatenate([matrices, -offsets.reshape(*shape, 1)], axis=2)
        return cls(blocks.astype(float), _exact(blocks))

    @property
    def dimension(self) -> int:
        """The length of x, d."""
        return self.blocks.shape[1]

    @cached_property
    def integers(self) -> Rationals:
        """The blocks, each scaled to integers."""
        return rational.whole_rows(rational.fractions(self.blocks) if self.exact is None else self.exact)

    @cached_property
    def independent(self) -> Rationals:
        """Linearly independent `integers`. They are quick to find, and almost always span the others."""
        rows = rational.residues(self.integers).reshape(len(self.blocks), -1)
        return self.integers[rational.independent_modulo_prime(rows)]

    @cached_property
    def spanning(self) -> Rationals:
        """Linearly independent `integers` that span the others. This is slow in high dimensions."""
        return self.integers[rational.independent_rows(self.integers.reshape(len(self.blocks), -1))]

    @cached_property
    def balanced(self) -> "Balanced":
        """The same maps in the coordinates that suit floating point best."""
        matrices = self.blocks[:, :, :-1]
        diagonal = np.diagonal(matrices.mean(axis=0))
        units = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        sizes = np.trace(matrices / units / units[:, None], axis1=1, axis2=2) / self.dimension
        blocks = self.blocks / np.where(sizes > 0, sizes, 1)[:, None, None]
        whitener = whitening_basis(blocks[:, :, :-1].mean(axis=0), square=True)
        matrices, offsets = whitener.T @ blocks[:, :, :-1] @ whitener, blocks[:, :, -1] @ whitener
        length = float(np.sqrt(np.square(offsets).sum(axis=1).mean())) or 1.0
        whitened = np.concatenate([matrices, offsets[:, :, None] / length], axis=2)
        noise = _ROUND_OFF / 100 * max(np.linalg.cond(whitener * units[:, None]) ** 2, 100)
        _, strengths, mixtures = np.linalg.svd(whitened.reshape(len(blocks), -1), full_matrices=False)
        kept = strengths > noise * strengths[0]
        mixtures = mixtures[kept].reshape(-1, *blocks.shape[1:])
        smallest_size = float(np.where(sizes > 0, sizes, 1).min())
        return Balanced(whitened, mixtures, strengths[kept], whitener, length, smallest_size, noise)


@dataclass(frozen=True, eq=False)
class Balanced:
    """Affine maps after the change of variable x = length · whitener · y, each scaled to about size 1.

    Attributes
    ----------
    blocks
        The environments' blocks.
    mixtures, strengths
        An orthonormal basis of their span, and the singular values that go with it.
    whitener, length
        The change of variable.
    smallest_size
        The least number that an environment was divided by.
    noise
        A generous bound on the relative error of `blocks`.
    """

    blocks: Floats
    mixtures: Floats
    strengths: Floats
    whitener: Floats
    length: float
    smallest_size: float
    noise: float

    def original(self, y: Floats) -> Floats:
        """Points in the user's coordinates."""
        return self.length * y @ self.whitener.T


def _numbers(name: str, values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return values
    try:
        cells = np.array([part.tolist() if hasattr(part, "tolist") else part for part in values], object)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a sequence with one array per environment.") from None
    return np.frompyfunc(lambda cell: _number(name, cell), 1, 1)(cells)


def _number(name: str, cell: Any) -> Fraction | float:
    if isinstance(cell, Rational):
        return rational.as_fraction(cell)
    if isinstance(cell, str) and _RATIONAL_TEXT.fullmatch(cell):
        return Fraction(cell)
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be rectangular and hold real numbers, not {quote(cell)}.") from None


def _exact(blocks: Any) -> Rationals | None:
    cells = []
    for cell in blocks.ravel().tolist():
        simple = cell
        if isinstance(cell, float):
            largest = _SIMPLE_DENOMINATOR if abs(cell) < _LARGEST_SIMPLE else 1
            if float(simple := Fraction(cell).limit_denominator(largest)) != cell or abs(cell) > 1e14:
                return None
        cells.append(simple)
    return np.array(cells, dtype=object).reshape(blocks.shape)


def _check_semidefinite(matrices: Floats) -> None:
    for e, matrix in enumerate(matrices):
        units = np.sqrt(np.where(np.diagonal(matrix) != 0, np.abs(np.diagonal(matrix)), 1))
        scaled = matrix / units / units[:, None]
        if np.abs(scaled - scaled.T).max() > 1e-8:
            raise InputError(f"second_moments[{e}] is not symmetric, so it cannot be E[XX'].")
        if np.linalg.eigvalsh(scaled)[0] < -1e-8:
            raise InputError(f"second_moments[{e}] has a negative eigenvalue, so it cannot be E[XX'].")

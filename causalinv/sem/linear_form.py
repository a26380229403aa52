"""A linear model as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats, Ints
from causalinv.sem.equations.mechanism import Mechanism, blaming, equation_of


class LinearForm(NamedTuple):
    """x = W'x + N, with the variables at `positions`, W as a list of edges, and N's means and sds."""

    positions: dict[str, int]
    parents: Ints
    children: Ints
    weights: Floats
    means: Floats
    sds: Floats

    @classmethod
    def of(cls, mechanisms: Mapping[str, Mechanism]) -> "LinearForm":
        """Gather linear `mechanisms`, which are in causal order."""
        positions, moments = {node: position for position, node in enumerate(mechanisms)}, []
        for node, mechanism in mechanisms.items():
            with blaming(equation_of(node)):
                moments.append(mechanism.float_moments)
        rows = [mechanism.floats.weights for mechanism in mechanisms.values()]
        parents = np.array([positions[parent] for row in rows for parent in row], dtype=np.int64)
        children = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        weights = np.array([weight for row in rows for weight in row.values()])
        means, variances = np.array(moments).T
        return cls(positions, parents, children, weights, means, np.sqrt(variances))

    def total_effects(self) -> Floats:
        """(I − W')⁻¹, whose row i holds each noise's effect on variable i."""
        from scipy.linalg.lapack import dtrtri

        matrix = np.eye(len(self.means), order="F")
        matrix[self.parents, self.children] = -self.weights
        return dtrtri(matrix, unitdiag=True, overwrite_c=True)[0].T

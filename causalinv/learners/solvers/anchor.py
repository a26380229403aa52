"""Anchor regression, in closed form for every γ from 0 to ∞, and its standard errors."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_level, check_number
from causalinv.core.precision import RANK_TOLERANCE
from causalinv.core.table import Rows, Table
from causalinv.core.whitening import CACHED_ROWS, whitening_basis
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import SquaredRisks


def solve_anchor(
    risks: SquaredRisks, gamma: float = 5.0, alpha: float = 0.05, *, anchored: Table | None = None
) -> LinearFit:
    """Minimise the residual's variance, counting the part that the anchors explain γ times.

    The environments are anchors. So are the columns that `anchored` has in front of the table's.
    """
    gamma = check_number("gamma", gamma, allow_infinity=True)
    check_level(alpha)
    split = _Split(risks, anchored or risks.table)

    # The design is white, so along these axes both parts of its covariance are diagonal.
    shares, axes = split.axes()
    total, between = risks.minimise()[1:], split.explained[:, :-1].T @ split.explained[:, -1]
    inside, outside = (0.0, 1.0) if math.isinf(gamma) else (1 / (1 + gamma), gamma / (1 + gamma))
    curvatures = inside * (1 - shares) + outside * shares
    # Where only one part is left, γ cancels.
    is_mixed = (shares > RANK_TOLERANCE) & (shares < 1 - RANK_TOLERANCE)
    mixed, crosses = axes[:, is_mixed], inside * (total - between) + outside * between
    slopes = total + mixed @ (crosses @ mixed / curvatures[is_mixed] - total @ mixed)

    notes = []
    if math.isinf(gamma) and (moved := np.sum(shares > RANK_TOLERANCE)) < len(slopes):
        notes.append(
            f"The anchors move only {moved} of the predictors' {len(slopes)} directions, so they do not "
            "identify the causal coefficients. The other directions are fitted by least squares."
        )
    fit = risks.fit(f"Anchor regression (γ = {gamma:g})", np.append(0, slopes), notes=notes)
    if risks.is_brief:
        return fit

    def along_axes(values: Floats, elsewhere: float) -> Floats:
        return elsewhere * np.eye(len(slopes)) + (axes * (values - elsewhere)) @ axes.T

    is_flat = curvatures <= RANK_TOLERANCE
    # The estimate solves mean(ψ) = 0, and this is the inverse of that equation's slope, where it has one.
    bread = along_axes(1 / np.where(is_flat, np.inf, curvatures), 1 / (inside or np.inf))
    is_open = risks.whitening.depends_on(along_axes(is_flat.astype(float), float(not inside)))
    variances = split.variances(risks.target_sd * risks.whitening.basis @ bread, slopes, inside, outside)
    variances *= risks.design_effect
    return fit.with_intervals(np.where(is_open, np.inf, np.sqrt(np.maximum(variances, 0))), alpha)


class _Split:
    """The whitened (z, y) as the part that the anchors explain, marked ^, and the rest, marked ⊥.

    A row of the joint table, less its environment's mean, times `to_hat` is that row's first part, less the
    environment's mean. Times `to_rest` it is the second.
    """

    def __init__(self, risks: SquaredRisks, joint: Table) -> None:
        if joint.moments.environments != risks.table.moments.environments:
            joint = joint.derive(environments=risks.table.moments.environments)
        if "weight" in joint.side:
            joint = replace(joint, moments=joint.moments.recounted(risks.counts))
        self.risks, self.joint = risks, joint
        count = len(joint.moments.columns) - len(risks.transform)
        within = joint.moments.scatters[:, :count].sum(axis=0) / risks.counts.sum()
        basis = whitening_basis(within[:, :count])
        loadings = basis.T @ within[:, count:] @ risks.transform
        self.to_hat = np.vstack([basis @ loadings, np.zeros_like(risks.transform)])
        self.to_rest = np.vstack([-basis @ loadings, risks.transform])
        # The first part's covariance is explained'·explained.
        self.explained = np.vstack([risks.means * np.sqrt(risks.shares)[:, None], loadings])

    def axes(self) -> tuple[Floats, Floats]:
        """The shares of z's variance that the anchors explain, along orthonormal axes. All others have 0."""
        _, roots, axes = np.linalg.svd(self.explained[:, :-1], full_matrices=False)
        return roots**2, axes.T

    def variances(self, to_coef: Floats, slopes: Floats, inside: float, outside: float) -> Floats:
        """Of to_coef·mean(ψ), where ψ = outside·z^·r + z⊥·(outside·r^ + inside·r⊥) for the residual r."""
        risks, moments, residual = self.risks, self.joint.moments, np.append(-slopes, 1)
        if moments.is_population:
            return np.zeros(len(to_coef))
        hat, rest = self.to_hat @ residual, self.to_rest @ residual
        maps = self.to_hat[:, :-1] @ to_coef.T, self.to_rest[:, :-1] @ to_coef.T
        factors = outside * (hat + rest), outside * hat + inside * rest
        centres, levels = risks.means[:, :-1] @ to_coef.T, outside * risks.means @ residual

        def sum_squares(rows: Rows) -> Floats:
            total = np.zeros(len(to_coef))
            for start in range(0, len(rows.codes), CACHED_ROWS):
                part = rows.take(slice(start, start + CACHED_ROWS))
                u = part.values - moments.means.take(part.codes, axis=0)
                z_hat, z_rest = centres.take(part.codes, axis=0), u @ maps[1]
                if maps[0].any():
                    z_hat += u @ maps[0]
                z_hat *= (u @ factors[0] + levels[part.codes])[:, None]
                z_rest *= (u @ factors[1] + levels[part.codes])[:, None]
                psi = np.add(z_hat, z_rest, out=z_hat)
                total += part.side.get("weight", np.ones(len(u))) @ np.square(psi, out=psi)
            return total

        if self.joint.has_rows:
            # The environments' sizes are fixed, so ψ varies only about each one's own mean.
            mean_psi = centres * levels[:, None]
            for factor, to_z in zip(factors, maps, strict=True):
                mean_psi += moments.scatters @ factor @ to_z / risks.counts[:, None]
            squares = self.joint.sum_over_rows(sum_squares) - risks.counts @ mean_psi**2
            return squares / risks.counts.sum() ** 2
        # Without rows, each environment is taken to be Gaussian: ψ is linear plus quadratic in u.
        variances = np.zeros(len(to_coef))
        for e, (share, spread) in enumerate(zip(risks.shares, moments.covariances, strict=True)):
            linear = np.outer(factors[0], centres[e]) + levels[e] * (maps[0] + maps[1])
            variances += share * np.sum(linear * (spread @ linear), axis=0)
            for (left, a), (right, b) in product(zip(maps, factors, strict=True), repeat=2):
                own = (a @ spread @ b) * np.sum(left * (spread @ right), axis=0)
                variances += share * (own + (b @ spread @ left) * (a @ spread @ right))
        return variances / risks.counts.sum()

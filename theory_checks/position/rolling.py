"""A cheap first descent, which picks the starts that deserve Levenberg and Marquardt's costly one.

It lowers |G(y, t)·U|² over unit vectors y and orthonormal d × r matrices U, by gradient steps with momentum
(Polyak, 1964). Each start keeps its t. A free t slides towards 0, past the witnesses of other lengths.
"""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.whitening import whitening_basis

_MOMENTUM = 0.85
_STEPS_PER_DIMENSION = 4
_MOST_STEPS = 60


def rolled_starts(mixtures: Floats, degree: int, count: int, rng: np.random.Generator) -> Floats:
    """Points (y, t) after the descent from `count` random ones, the lowest first."""
    height, width, _ = mixtures.shape
    # In these coordinates for U, the mean of G'G over y is I + t²·diag(offsets), which `scales` undoes.
    slopes = mixtures[:, :, :-1]
    basis = whitening_basis(np.tensordot(slopes, slopes, ([0, 2], [0, 2])) / width, square=True)
    _, lengths, axes = np.linalg.svd(mixtures[:, :, -1] @ basis)
    offsets = np.pad(lengths**2, (0, width - len(lengths)))
    blocks = (axes @ basis.T @ mixtures).reshape(-1, width + 1).astype(np.float32)
    # A witness draws in only the starts of about its own length, so lengths are spread widely.
    t = 10 ** rng.normal(0.15, 0.6, size=(count, 1))
    scales = ((1 + t**2 * offsets) ** -0.5)[:, :, None].astype(np.float32)
    points = np.column_stack([rng.normal(size=(count, width)) / width**0.5, t]).astype(np.float32)
    # Descent turns U away from directions in which the b_e are large, so half the starts lean towards them.
    leanings = (offsets / (offsets[0] or 1) + 0.01) ** rng.choice([0, 0, 1, 4], (count, 1))
    u = np.linalg.qr(rng.normal(size=(count, width, degree)) * leanings[:, :, None])[0].astype(np.float32)
    y, y_speed, u_speed = points[:, :-1], 0, 0
    # The divisor is about the greatest curvature, by Marchenko and Pastur's law.
    rate = 1.8 / (1 + (width / max(height, 1)) ** 0.5) ** 2
    for _ in range(min(_STEPS_PER_DIMENSION * width, _MOST_STEPS)):
        g, scaled = (points @ blocks.T).reshape(count, height, width), scales * u
        images = g @ scaled
        y_slopes = (images @ scaled.mT).reshape(count, -1) @ blocks[:, :-1] / degree
        y_speed = _MOMENTUM * y_speed - rate * (y_slopes - y * np.vecdot(y, y_slopes)[:, None])
        u_speed = _MOMENTUM * u_speed - rate * (scales * (g.mT @ images) - u @ (images.mT @ images))
        y += y_speed
        y /= np.sqrt(np.vecdot(y, y))[:, None]
        u += u_speed
        # A step of Newton and Schulz's iteration keeps U orthonormal. It needs U's size kept in bounds.
        u /= np.sqrt(np.maximum(np.einsum("nij,nij->n", u, u) / degree, 1))[:, None, None]
        u = 1.5 * u - u @ (0.5 * u.mT @ u)
    return points[np.argsort(np.square(images).sum(axis=(1, 2)))].astype(float)

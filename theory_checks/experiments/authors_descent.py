"""The procedure behind the IRM of Figure 3.4 (Arjovsky, Bottou, Gulrajani and Lopez-Paz, 2019).

It runs Adam on equation (3.5) from Φ = I, with w all ones, for a fixed number of steps. A minimum of (3.5)
has a Φ of rank one, and so asks one condition of each environment. Adam stops far from there, with a Φ of
nearly full rank, which asks nearly one condition for each predictor.
"""

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.compiling import compiled
from causalinv.core.risks import QuadraticRisks

# The risk's share of the objective. The penalty has the rest.
_RISK_SHARES = (0.0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_STEPS, _RATE = 100_000, 1e-3


def authors_representation(risks: QuadraticRisks) -> Floats:
    """Φ, fitted to all environments but the last, whose risk chooses the penalty. Its rows sum to Φ'w."""
    training = risks.second_moments[:-1].copy(), risks.cross_moments[:-1].copy()
    fits = [_adam(*training, share) for share in _RISK_SHARES]
    return min(fits, key=lambda phi: risks.values(phi.sum(axis=0))[-1])


@compiled
def _adam(second_moments: Floats, cross_moments: Floats, risk_share: float) -> Floats:
    count, size = cross_moments.shape
    phi, momentum, power = np.eye(size), np.zeros((size, size)), np.zeros((size, size))
    # The penalty is the mean square of the risk's gradient in w, which is Φ times its gradient in v = Φ'w.
    weight = 2 * (1 - risk_share) / size
    for step in range(1, _STEPS + 1):
        v, gradient = phi.sum(axis=0), np.zeros((size, size))
        for e in range(count):
            in_v = 2 * (second_moments[e] @ v - cross_moments[e])
            in_w = phi @ in_v
            shared = risk_share * in_v + 2 * weight * (second_moments[e] @ (in_w @ phi))
            for row in range(size):
                for column in range(size):
                    gradient[row, column] += shared[column] + weight * in_w[row] * in_v[column]
        momentum += 0.1 * (gradient - momentum)
        power += 0.001 * (gradient**2 - power)
        phi -= _RATE / (1 - 0.9**step) * momentum / (np.sqrt(power / (1 - 0.999**step)) + 1e-8)
    return phi

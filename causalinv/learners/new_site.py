"""How far a regression's predictions will be off in an environment that it has not seen."""

from typing import NamedTuple

import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.parameters import check_level
from causalinv.core.moments import Moments
from causalinv.core.precision import sample_sizes

# An environment that fixes its own mean residual says nothing, and must not blow up its share of round-off.
_MOST_LEVERAGE = 0.99


class NewSiteError(NamedTuple):
    """The error of a prediction, as the new environment's own baseline plus the noise of one row.

    Each variance comes with the degrees of freedom of its estimate.
    """

    noise_variance: float
    noise_freedom: float
    baseline_variance: float
    baseline_freedom: float

    @classmethod
    def of(cls, moments: Moments, coef: Floats, intercept: float, centres: Floats) -> "NewSiteError":
        """From the training residuals. `centres` are the environments' means of the whitened used columns."""
        residual, rows = np.append(-coef, 1), sample_sizes(moments)
        shares, (count, used) = rows / rows.sum(), centres.shape
        freedom = max(rows.sum() - count - used, 1)
        within = max(shares @ (moments.scatters @ residual @ residual / moments.counts), 0)
        noise = within * rows.sum() / freedom * (1 + (1 + used) / freedom)
        if count == 1:
            return cls(noise, freedom, 0.0, 1.0)
        # The fit leant towards each environment's baseline by its leverage. A new one gets no such help.
        kept = 1 - np.minimum(shares * (1 + np.vecdot(centres, centres)), _MOST_LEVERAGE)
        baselines = (moments.means @ residual - intercept) / kept
        return cls(noise, freedom, max(float(np.mean(baselines**2 - noise / rows / kept)), 0), count - 1)

    def reach(self, alpha: float) -> float:
        """Half the width of an interval that misses with chance `alpha`.

        Each part gets its own quantile of t, as in Banerjee (1961), because a few environments pin down the
        baselines' variance far less well than their rows pin down the noise.
        """
        from scipy.special import stdtrit

        check_level(alpha)
        quantiles = stdtrit([self.noise_freedom, self.baseline_freedom], 1 - alpha / 2)
        return float(np.sqrt(quantiles**2 @ [self.noise_variance, self.baseline_variance]))

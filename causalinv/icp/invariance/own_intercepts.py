"""The score test of a GLM whose slopes alone are invariant."""

from collections.abc import Sequence

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.own_intercepts import fit_own_intercepts
from causalinv.icp.invariance.glm_fit import Glm, GlmFit
from causalinv.icp.invariance.scores import grams
from causalinv.icp.invariance.sorted_rows import with_intercept


class OwnInterceptsGlm(Glm):
    """A GLM with an intercept for each environment. In its fits, 0 stands in the intercepts' place."""

    def fit(self, columns: Sequence[int]) -> GlmFit:
        chosen, design, bounds = with_intercept(columns), self.rows.design, self.rows.bounds
        slopes, means, deviance = fit_own_intercepts(
            design[chosen[1:]], self.outcomes, bounds, is_count=self.is_count
        )
        information = grams(design, chosen, means, means, 0.0 if self.is_count else -1.0, bounds)
        lever = without_intercepts(information, len(means))
        weights = np.append(np.zeros(len(means)), slopes)
        return GlmFit(weights, (lever @ information @ lever.mT).sum(axis=0), means, deviance)


def without_intercepts(information: Floats, outputs: int) -> Floats:
    """By environment, the matrix that takes out of the slopes' scores what fitting its intercepts explains.

    That amounts to centring each column within each environment, with the fit's own weights.
    """
    levers = np.tile(np.eye(information.shape[-1]), (len(information), 1, 1))
    inverses = pseudo_inverse(information[:, :outputs, :outputs])
    levers[:, outputs:, :outputs] = -information[:, outputs:, :outputs] @ inverses
    return levers

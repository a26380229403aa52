"""Example 2.4: whether matching marginals leaves only a constant representation."""

import sympy

from causalinv.sem import Model, exact_moments, example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact
from theory_checks.claims.symbolic import BETA, MU
from theory_checks.model_checks import linear_predictors


@claim(
    "example-2.4",
    source="Section 2.7",
    statement="A representation with the same distribution across environments must be constant, so domain "
    "adaptation loses all power to predict.",
    hypotheses="Example 2.1 with X1 = N(μ, 1), and training at (μ, β) = (1, 10) and (2, 20).",
    reading="The environments are the training ones, as in that section's definition of the method. The "
    "correction is checked for a linear Φ.",
    gist="The two training environments are too few",
    correction="Φ must be constant if its law is the same for all μ and β. Even two environments exclude "
    "the cause X1, which IRM finds.",
)
def check(model: Model | None = None) -> Checks:
    model = model or example("example-2.4")
    first, second = (exact_moments(sem, ["X1", "X2", "Y"]) for sem in model.environments.values())
    feature = sympy.Matrix([30, -1, 0])
    means = [feature.dot(moments.mean) for moments in (first, second)]
    variances = [feature.dot(moments.covariance * feature) for moments in (first, second)]
    covariances = [feature.dot(moments.covariance[:, 2]) for moments in (first, second)]
    solved = linear_predictors(model)
    a, b = sympy.symbols("a b", real=True)
    anywhere = exact_moments(model.sem.with_parameters(mu=MU, beta=BETA), ["X1", "X2"])
    yield exact(
        f"30·X1 − X2 is normal with mean {means[0]} and variance {variances[0]} in both environments.",
        (means[0], means[1]),
        (variances[0], variances[1]),
        given=variances[0] > 0,
    ).graded("missing condition")
    yield exact(
        "The mean of a·X1 + b·X2 is (a + bβ)μ, which is the same for all μ and β only at a = b = 0.",
        (a * anywhere.mean[0] + b * anywhere.mean[1], (a + b * BETA) * MU),
    )
    yield exact(
        f"X1 has means {first.mean[0]} and {second.mean[0]}. The feature that matches has "
        "covariances with Y of opposite signs, so it predicts badly all the same.",
        given=first.mean[0] != second.mean[0] and covariances[0] * covariances[1] < 0,
    )
    yield exact(
        f"Of the {len(solved.predictors)} solutions of IRM's constraint, (1, 0) has the least summed risk.",
        given=solved.is_complete and solved.optimum == "causal",
    )

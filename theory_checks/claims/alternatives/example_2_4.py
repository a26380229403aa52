"""Example 2.4: whether matching marginals leaves only a constant representation."""

import sympy

from causalinv.sem import Model, exact_moments, example
from theory_checks.claims.claim import Findings, claim
from theory_checks.claims.evidence import identity
from theory_checks.model_checks import linear_predictors


@claim(
    "example-2.4",
    source="Section 2.7",
    statement="A representation with the same distribution in both training environments must be constant, "
    "so domain adaptation loses all power to predict.",
    hypotheses="Example 2.1 with X1 = N(μ, 1), and training at (μ, β) = (1, 10) and (2, 20).",
    correction="Matching marginals does exclude the cause X1, and IRM's best solution is X1.",
)
def check(model: Model | None = None) -> Findings:
    model = model or example("example-2.4")
    first, second = (exact_moments(sem, ["X1", "X2", "Y"]) for sem in model.environments.values())
    feature = sympy.Matrix([30, -1, 0])
    means = [feature.dot(moments.mean) for moments in (first, second)]
    variances = [feature.dot(moments.covariance * feature) for moments in (first, second)]
    covariances = [feature.dot(moments.covariance[:, 2]) for moments in (first, second)]
    solved = linear_predictors(model)
    return Findings(
        counterexamples=[
            identity(
                f"30·X1 − X2 is normal with mean {means[0]} and variance {variances[0]} in both "
                "environments.",
                (means[0], means[1]),
                (variances[0], variances[1]),
                given=variances[0] > 0,
            )
        ],
        support=[
            identity(
                f"X1 has means {first.mean[0]} and {second.mean[0]}. The feature that matches has "
                "covariances with Y of opposite signs, so it predicts badly all the same.",
                given=first.mean[0] != second.mean[0] and covariances[0] * covariances[1] < 0,
            ),
            identity(
                f"Of the {len(solved.predictors)} solutions of IRM's constraint, (1, 0) has the least "
                "summed risk.",
                given=solved.is_complete and solved.optimum == "causal",
            ),
        ],
    )

"""Theorem 3.8: invariance in enough linear environments carries over to all of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy

from causalinv.sem import Model, example
from theory_checks.claims.claim import Checks, claim
from theory_checks.claims.evidence import exact, shown, trials
from theory_checks.claims.random_instances import scrambled_model
from theory_checks.claims.symbolic import SymbolicRisk, symbols
from theory_checks.findings import TIME_LIMIT
from theory_checks.model_checks import linear_predictors, linear_problem


def is_in_general_position(model: Model, degree: int) -> bool:
    """Whether Assumption 3.7 is proved for a model's environments."""
    return linear_problem(model).position(degree, TIME_LIMIT).verdict == "holds"


@claim(
    "theorem-3.8",
    source="Section 3.3.2",
    statement="Let Φ have rank r. The normal equations (3.7), ΦΣΦ'w = ΦE[XY], hold in all training "
    "environments exactly when Φ elicits the invariant predictor Φ'w in all environments.",
    hypotheses="Y = H·γ + ε, with ε centred and independent of H. X = S(H, Z), and H can be recovered from "
    "X linearly. At least d − r + d/r training environments lie in linear general position of degree r.",
    reading="'Elicits' is read both by Definition 3.1 and as the proof uses it. Each reading leaves one "
    "direction false.",
    gist="It proves 'only if', of Φ'w and not of Φ",
    correction="What the thesis says in words just before the theorem, and then proves: if (3.7) holds in "
    "training, then Φ'w = v*, which is invariant in all environments, though that Φ may not be. The "
    "converse also needs every Φb_e = 0.",
)
def check(
    qualifies: Callable[[Model, int], bool] = is_in_general_position, environments_per_dimension: int = 2
) -> Checks:
    model, causal, identity = example("example-2.1"), sympy.Matrix([1, 0]), sympy.eye(2)
    residuals = [SymbolicRisk.of(sem).violation(identity, causal) for sem in model.environments.values()]
    yield exact(
        "Read 'elicits' as Φ'w = v*, as the proof does. Example 2.1's two environments are in general "
        "position of degree 2, and Φ = I with w = (1, 0) gives v*. Yet (3.7) leaves the residuals "
        f"{' and '.join(map(shown, residuals))}.",
        given=is_in_general_position(model, 2) and any(map(any, residuals)),
    ).graded("slip")

    unlinked, risk = model.sem.with_parameters(beta=0), SymbolicRisk.of(model.sem)
    training, best = {"a": unlinked, "b": unlinked.scale(X1=2)}, risk.best(identity)
    yield exact(
        "Read it as Definition 3.1 instead, and train at β = 0 with X1 of sd 1 and 2. These are in general "
        "position of degree 2, and Φ = I with w = (1, 0) solves (3.7). Yet at β = 10 the best classifier on "
        f"Φ is {shown(best)}.",
        *((SymbolicRisk.of(sem).best(identity), causal) for sem in training.values()),
        given=is_in_general_position(Model(model.sem, training, "Y"), 2) and best != causal,
    ).graded("slip")
    yield exact(
        "The theorem says 'at least', but general position includes 'more than', and needs it. At d = r = 2, "
        "least squares solves (3.7) in one environment and is not v*.",
        (risk.violation(identity, best), sympy.zeros(2, 1)),
        given=best != causal,
    ).as_limit()

    sigma, phi, w = SymbolicRisk.general(3).second_moments, symbols("phi", 3, 3), symbols("w", 3)
    v, b = symbols("v", 3), symbols("b", 3)
    yield exact(
        "For any moments in three dimensions, (3.7) says Φ(Σx − b) = 0 with x = Φ'w − v*. At x = 0 that is "
        "Φb = 0.",
        (SymbolicRisk(sigma, sigma * v + b, 0).violation(phi, w), phi * (sigma * (phi.T * w - v) - b)),
    )

    rng, shapes = np.random.default_rng(0), [(1, 1)] * 8 + [(1, 2), (2, 1)] * 3
    models = [scrambled_model(rng, *shape, environments_per_dimension * sum(shape) + 1) for shape in shapes]
    yield trials(
        "In random scrambled models with two or three predictors, all solutions of (3.7) were listed "
        "exactly. At every rank where general position is proved, none but v* appears, and v* meets Theorem "
        "3.3's condition in a new environment too.",
        [count for drawn in models if (count := violations(drawn, qualifies)) is not None],
        tolerance=0,
    )


def violations(model: Model, qualifies: Callable[[Model, int], bool] = is_in_general_position) -> int | None:
    """How often the corrected theorem fails when training on all environments but the last.

    None if it says nothing: the solutions cannot be listed, or no rank qualifies.
    """
    training = replace(model, environments=dict([*model.environments.items()][:-1]))
    solved, problem = linear_predictors(training), linear_problem(model)
    ranks = [rank for rank in range(1, len(problem.predictors) + 1) if qualifies(training, rank)]
    if not solved.is_complete or not ranks:
        return None
    rivals = sum(found.highest_rank >= min(ranks) and not found.is_causal for found in solved.predictors)
    return rivals + int((problem.gradients(problem.causal) @ problem.causal).any())

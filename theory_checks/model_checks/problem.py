"""A linear model as the thesis's linear theory sees it: Y = v*·X + ε, in exact moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalinv._support.errors import InputError
from causalinv.learners.penalties import QuadraticRisks
from causalinv.sem import Model
from causalinv.sem.equations.functions import as_rational
from causalinv.sem.exact import exact_mechanism
from theory_checks.algebra.deadline import Deadline
from theory_checks.algebra.rational import Rationals, fractions, least_squares
from theory_checks.model_checks.exact_inputs import predictors_of, second_moments, target_of
from theory_checks.model_checks.findings import BUDGET, show_set, within_budget

_CONSTANT = "(intercept)"
# The numerical searches multiply moments together in floats.
_LARGEST_MOMENT = 1e100


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """Exact moments of m environments and d predictors, as arrays of fractions.

    Attributes
    ----------
    predictors
        The observed variables but the target; and a constant, if the target's noise has a mean.
    environments
        The labels.
    second_moments, cross_moments, target_moments
        E[XX'], E[XY] and E[Y²], of shapes (m, d, d), (m, d) and (m,).
    causal
        The causal predictor v*. A hidden parent that the predictors do not determine counts as noise.
    hypotheses
        Those of Theorem 3.8 on the model, and whether each holds.
    """

    predictors: tuple[str, ...]
    environments: tuple[str, ...]
    second_moments: Rationals
    cross_moments: Rationals
    target_moments: Rationals
    causal: Rationals
    hypotheses: dict[str, bool]

    @cached_property
    def noise_moments(self) -> Rationals:
        """E[Xε], shape (m, d)."""
        return -self.gradients(self.causal)

    @cached_property
    def risks(self) -> QuadraticRisks:
        """The same problem in floats."""
        arrays = self.second_moments, self.cross_moments, self.target_moments
        second, cross, target = (array.astype(float) for array in arrays)
        return QuadraticRisks(second, cross, target, self.predictors, self.environments)

    def gradients(self, v: Rationals) -> Rationals:
        """Half of each environment's ∇R(v)."""
        return self.second_moments @ v - self.cross_moments


@within_budget
def linear_problem(model: Model, *, budget: float = BUDGET) -> LinearProblem:
    """Find a linear model's exact moments and its causal predictor, undoing any scrambling."""
    target, deadline = target_of(model), Deadline(budget)
    sems = [model.sem, *model.environments.values()]
    for sem in sems:
        sem.require_linear("The linear theory")
    predictors = predictors_of(model.sem, target)
    hidden = [parent for parent in model.sem.parents(target) if parent in model.sem.hidden]
    nodes = [*predictors, *hidden, target]
    stack = np.array([second_moments(sem, nodes, deadline) for sem in sems])
    if np.abs(stack).max() > _LARGEST_MOMENT:
        raise InputError(
            f"A second moment exceeds {_LARGEST_MOMENT:g}, which is the limit. Rescale the model."
        )
    weights = exact_mechanism(model.sem, target).weights
    terms = fractions(
        np.diag(np.array([0, *(as_rational(weights.get(node, 0)) for node in nodes)], dtype=object))
    )
    causes, lost = _observable_causes(terms, stack.sum(axis=0), len(predictors))

    noise = -causes.sum(axis=0)
    noise[-1] = 1
    noise[0] -= stack[0, 0] @ noise
    training = stack[1:]
    kept = [*range(1, len(predictors) + 1), *[0] * bool(noise[0])]
    names = show_set(parent for parent in model.sem.parents(target) if nodes.index(parent) + 1 not in lost)
    hypotheses = {
        f"The causes H = {names} are a linear function of the predictors": causes.any() or not lost,
        "Y = H·γ + ε with one γ in every environment": all(
            exact_mechanism(sem, target).weights == weights for sem in sems[1:]
        ),
        "E[ε] = 0 in every environment": not (training[:, 0] @ noise).any(),
        "ε is uncorrelated with H in every environment": not (training @ noise @ causes.T).any(),
    }
    return LinearProblem(
        predictors=(*predictors, _CONSTANT)[: len(kept)],
        environments=tuple(map(str, model.environments)),
        second_moments=training[:, kept][:, :, kept],
        cross_moments=training[:, kept, -1],
        target_moments=training[:, -1, -1],
        causal=-noise[kept],
        hypotheses={sentence: bool(holds) for sentence, holds in hypotheses.items()},
    )


def _observable_causes(terms: Rationals, pooled: Rationals, count: int) -> tuple[Rationals, list[int]]:
    """The target's terms as weights on the first columns, and the hidden columns that these do not determine.

    Columns are the constant, `count` predictors, the hidden parents and the target.
    """
    seen = slice(count + 1)

    def recover(term: Rationals) -> Rationals | None:
        weights = term * 0
        weights[seen] = least_squares(pooled[seen, seen], pooled[seen] @ term)
        return None if (term - weights) @ pooled @ (term - weights) else weights

    hidden = range(count + 1, len(terms) - 1)
    # The hidden parents' joint effect may be known even where no single one is.
    if hidden and (together := recover(terms[hidden].sum(axis=0))) is not None:
        return np.array([*terms[seen], together]), []
    found = {column: recover(terms[column]) for column in hidden}
    recovered = [weights for weights in found.values() if weights is not None]
    return np.array([*terms[seen], *recovered]), [column for column in hidden if found[column] is None]

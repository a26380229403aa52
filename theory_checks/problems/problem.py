"""Linear predictors of one target under one loss, and the reference that they are compared with."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.core.risks import QuadraticRisks, Risks
from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.algebra.rational import Rationals
from theory_checks.decomposition import without_round_off
from theory_checks.findings import hypotheses_grid, show_vector
from theory_checks.position.decision import general_position
from theory_checks.position.result import GeneralPosition
from theory_checks.problems.reference import CAUSAL, REFERENCE, best_on

INTERCEPT = "(intercept)"


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Summarised):
    """The risks of linear predictors in m environments.

    Attributes
    ----------
    predictors, risks
        The names of the d weights, and their risks.
    causal
        The weights v* of the causal predictor, or of the reference that stands in for it; or None.
    reference
        What v* is, in words.
    grounds
        Where the risks come from.
    hypotheses
        Those of Theorem 3.8 on the model, and whether each holds.
    quadrics
        Exact A_e and c_e such that v'∇R_e(v) = 0 just where v'(A_e v − c_e) = 0, if there are any.
    alpha
        The level of the tests, if the risks are a sample's.
    """

    predictors: tuple[str, ...]
    risks: Risks
    causal: Any
    reference: str
    grounds: str
    hypotheses: dict[str, bool] = field(default_factory=dict)
    quadrics: tuple[Rationals, Rationals] | None = None
    alpha: float = 0.05

    @property
    def environments(self) -> tuple[str, ...]:
        """The labels."""
        return tuple(map(str, self.risks.environments))

    @property
    def loss(self) -> str:
        """The loss: "squared" or "logistic"."""
        return "squared" if isinstance(self.risks, QuadraticRisks) else "logistic"

    @property
    def noun(self) -> str:
        """A short name for v*."""
        return CAUSAL if self.reference == CAUSAL else REFERENCE

    @property
    def is_sample(self) -> bool:
        """Whether the risks have sampling error."""
        return self.risks.counts is not None

    @cached_property
    def pooled(self) -> Floats:
        """The predictor with the lowest summed risk."""
        # D_dist divides by each weight, so round-off in place of a 0 would swamp it.
        return without_round_off(self.risks, best_on(self.risks, np.eye(len(self.predictors))))

    def summary(self) -> Summary:
        """The loss, the reference and the hypotheses."""
        lead = f"The {self.loss} loss of linear predictors of {show_vector(self.predictors)}. {self.grounds}"
        named = [] if self.causal is None else [f"v* = {show_vector(self.causal)} is {self.reference}."]
        table = [hypotheses_grid(self.hypotheses)] * bool(self.hypotheses)
        return Summary([Section("The problem", [lead, *named, *table])])


@dataclass(frozen=True, eq=False, repr=False)
class LinearProblem(Problem):
    """A `Problem` under squared loss, as Y = v*·X + ε, whose moments are arrays of fractions.

    The predictors are the observed variables but the target; and a constant, if ε would have a mean. A
    hidden parent that the predictors do not determine counts as noise.

    Attributes
    ----------
    second_moments, cross_moments, target_moments
        E[XX'], E[XY] and E[Y²], of shapes (m, d, d), (m, d) and (m,).
    """

    risks: QuadraticRisks
    _: KW_ONLY
    second_moments: Rationals
    cross_moments: Rationals
    target_moments: Rationals
    _positions: dict[int, GeneralPosition] = field(default_factory=dict)

    @cached_property
    def noise_moments(self) -> Rationals:
        """E[Xε], shape (m, d)."""
        return -self.gradients(self.causal)

    def gradients(self, v: Rationals) -> Rationals:
        """Half of each environment's ∇R(v)."""
        return self.second_moments @ v - self.cross_moments

    def position(self, degree: int, time_limit: float) -> GeneralPosition:
        """`general_position` of these environments. Once decided, it is not worked out again."""
        if degree not in self._positions or self._positions[degree].rank_condition == "undecided":
            moments = self.second_moments, self.noise_moments
            self._positions[degree] = general_position(*moments, degree, time_limit=time_limit)
        return self._positions[degree]

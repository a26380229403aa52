"""Theorem A.1: invariance, causality and the best worst-case risk, over all interventions off the target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from causalinv._support.errors import InputError, quote_all
from causalinv.output.summary import Grid, Section
from causalinv.sem import SEM
from theory_checks.algebra.deadline import Deadline
from theory_checks.findings import TIME_LIMIT, Finding, hypotheses_grid, show_number, show_start, time_limited
from theory_checks.model_checks.probes import DiscreteProbes, TermProbes
from theory_checks.problems.exact_inputs import parse_features


@dataclass(frozen=True, eq=False, repr=False)
class CausalityConditions(Finding):
    """The three conditions that Theorem A.1 calls equivalent, each worked out by itself for squared loss.

    Attributes
    ----------
    features
        The equations of Φ.
    invariant
        A: one classifier w on Φ is best under every intervention.
    causal
        B: w∘Φ is E[Y | parents], and so is E[Y | Φ] under every intervention.
    minimax
        C: w∘Φ has the lowest possible worst-case risk, and w is best under every intervention.
    agree
        Whether the three are all true or all false.
    worst_risk, best_worst_risk
        The worst-case risk of w∘Φ and the lowest possible, or None where they are not worked out.
    hypotheses
        What the equivalence needs, and whether each holds.
    """

    heading = "Invariance, causality and worst-case risk (Theorem A.1)"

    features: tuple[str, ...]
    invariant: bool
    causal: bool
    minimax: bool
    agree: bool
    worst_risk: Any
    best_worst_risk: Any
    hypotheses: dict[str, bool]

    def section(self) -> Section:
        return Section(f"{self.heading} for Φ = {show_start(self.features)}", self.blocks())

    def blocks(self) -> list[str | Grid]:
        outcome = "hold" if self.causal else "fail"
        verdict = f"All three conditions {outcome}." if self.agree else "The conditions disagree."
        rows = [
            ["A: one classifier w on Φ is best under every intervention", self.invariant],
            ["B: w∘Φ is E[Y | parents], and so is E[Y | Φ] under every intervention", self.causal],
            ["C: w∘Φ has the lowest worst-case risk, and w is best under every intervention", self.minimax],
        ]
        if self.worst_risk is not None and self.best_worst_risk is not None:
            worst, best = map(show_number, (self.worst_risk, self.best_worst_risk))
            verdict += f" The worst risk of w∘Φ is {worst}, and the lowest possible is {best}."
            if not self.minimax and self.worst_risk == self.best_worst_risk:
                verdict += " Yet C also asks that w be best under every intervention, and it is not."
            verdict += " An intervention may give a predictor any real value." * (self.worst_risk == math.inf)
        broken = [] if all(self.hypotheses.values()) else [hypotheses_grid(self.hypotheses)]
        return [verdict, Grid(["Condition", "Holds"], rows), *broken]


@time_limited
def causality_conditions(
    sem: SEM,
    target: str,
    features: Sequence[str] | None = None,
    *,
    predictor: str | None = None,
    time_limit: float = TIME_LIMIT,
) -> CausalityConditions:
    """Check Theorem A.1's conditions as they are printed, in exact arithmetic.

    Two kinds of intervention decide all three: holding every predictor fixed, and letting a variable that is
    no parent copy the target.

    Parameters
    ----------
    sem, target
        The model, and the variable to predict, whose parents must be observed.
    features
        The equations of Φ, on which w is trained. By default the target's parents.
    predictor
        Instead of `features`, one equation that is the whole predictor, so that w is the identity.
    time_limit
        Seconds of processor time.
    """
    if features is not None and predictor is not None:
        raise InputError("Give either features or a predictor, not both.")
    sem.require_numbers()
    if hidden := [parent for parent in sem.parents(target) if parent in sem.hidden]:
        raise InputError(f"Theorem A.1 needs the target's parents observed: {quote_all(hidden)} is hidden.")
    given = predictor if predictor is not None else sem.parents(target) if features is None else features
    texts = (given,) if isinstance(given, str) else tuple(given)
    parsed, deadline = parse_features(sem, target, texts), Deadline(time_limit)
    try:
        probes: Any = DiscreteProbes(sem, target, parsed, deadline)
    except InputError:  # The model is not discrete, or too large for tables.
        probes = TermProbes(sem, target, parsed, deadline)

    w = probes.train() if predictor is None else probes.identity()
    invariant = all(probes.is_best(w, environment) for environment in (*probes.held, *probes.leaks))
    is_mean, worst, best = probes.is_conditional_mean(w), probes.worst_risk(w), probes.best_worst_risk
    # E[Y | parents] always has the lowest worst risk, even where that number is not known.
    causal, minimax = is_mean and invariant, invariant and (is_mean if best is None else worst == best)
    hypotheses = {"Every parent changes the target's mean": probes.do_parents_matter}
    agree = invariant == causal == minimax
    return CausalityConditions(texts, invariant, causal, minimax, agree, worst, best, hypotheses)

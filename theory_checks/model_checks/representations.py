"""Theorem 3.9: every invariant representation of a discrete input, by enumeration."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from causalinv._support.errors import InputError
from causalinv.output.summary import Grid
from causalinv.sem import Model, joint_distribution
from causalinv.sem.equations.expressions import Noise
from theory_checks import findings
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.findings import ANSWERS, TIME_LIMIT, Finding, hypotheses_grid, show_set, show_vector
from theory_checks.model_checks.laws import Law, Laws, checked_laws, conditional_means, conditionals, merged
from theory_checks.problems.exact_inputs import observed_parents, predictors_of, target_of
from theory_checks.problems.structure import graph_with_environment, separates

_MOST_INPUTS = 16
_MOST_REPRESENTATIONS = 50_000


@dataclass(frozen=True)
class Representation:
    """A Φ with the same E[Y | Φ] in every environment.

    Attributes
    ----------
    blocks
        The groups of inputs that Φ maps to one value.
    risk
        The mean squared error of E[Y | Φ], averaged over the environments.
    is_causal
        Whether Φ is a function G(H) of the cause alone.
    """

    blocks: tuple[tuple[Any, ...], ...]
    risk: Fraction
    is_causal: bool


@dataclass(frozen=True, eq=False, repr=False)
class InvariantRepresentations(Finding):
    """Theorem 3.9's conclusions on one problem. Each is None if the time ran out before it was decided.

    Attributes
    ----------
    representations, best
        The invariant representations, lowest risk first, and those that tie for it.
    is_complete
        Whether all were enumerated.
    discards_effects
        Whether every invariant Φ is G(H).
    best_recovers_cause
        Whether every best Φ is G(H) with G invertible, as the theorem is printed.
    best_keeps_prediction
        Whether every best Φ predicts E[Y | H].
    hypotheses, hypotheses_hold
        The theorem's hypotheses, and whether all hold. It also needs generic probabilities.
    names
        The input's coordinates, if they have names.
    outside_reason
        For a model with infinitely many inputs, which has no list, what is known of it.
    """

    heading = "Invariant representations (Theorem 3.9)"

    representations: list[Representation]
    best: list[Representation]
    is_complete: bool
    discards_effects: bool | None
    best_recovers_cause: bool | None
    best_keeps_prediction: bool | None
    hypotheses: dict[str, bool]
    hypotheses_hold: bool
    names: tuple[str, ...] = ()
    outside_reason: str = ""

    def blocks(self) -> list[str | Grid]:
        if self.outside_reason:
            return [self.outside_reason, hypotheses_grid(self.hypotheses)]
        lead = "There are" if self.is_complete else "Undecided: the search stopped after"
        verdict = f"{lead} {len(self.representations):,} invariant representations."
        if self.hypotheses_hold and self.discards_effects is False:
            verdict += " Some use the effect though the hypotheses hold: these probabilities are not generic."
        conclusions = [
            ["Every invariant Φ is a function of the cause H alone", ANSWERS[self.discards_effects]],
            ["The best predicts E[Y | H]", ANSWERS[self.best_keeps_prediction]],
            ["The best recovers all of H", ANSWERS[self.best_recovers_cause]],
        ]
        rows = [[" ".join(map(_show_block, r.blocks)), r.risk, r.is_causal] for r in self.representations]
        inputs = f"Inputs {show_vector(self.names) if self.names else 'x'} that Φ groups"
        listing = findings.first_rows([inputs, "Risk", "Of H alone"], rows) if rows else []
        table = Grid(["Conclusion", "Holds"], conclusions)
        return [verdict, table, hypotheses_grid(self.hypotheses), *listing]


def invariant_representations(
    laws: Laws, cause: Callable[[Any], Hashable], *, time_limit: float = TIME_LIMIT
) -> InvariantRepresentations:
    """Enumerate every Φ, up to relabelling, with the same E[Y | Φ] in all environments where it is defined.

    Parameters
    ----------
    laws
        For each environment, the probability of each pair (x, y). Up to 16 values of x are covered.
    cause
        Gives the cause H of an input x.
    time_limit
        Seconds of processor time.
    """
    checked, deadline = list(checked_laws(laws).values()), Deadline(time_limit)
    inputs = list(dict.fromkeys(x for law in checked for x, _ in law))
    if len(inputs) > _MOST_INPUTS:
        raise InputError(f"Enumeration is limited to {_MOST_INPUTS} distinct inputs, not {len(inputs):,}.")
    by_cause = [merged(((cause(x), y), mass) for (x, y), mass in law.items()) for law in checked]
    found, is_complete = _enumerate(checked, inputs, cause, deadline)
    best = [candidate for candidate in found if candidate.risk == found[0].risk]
    causal_means = conditional_means(by_cause)

    def predicts_as_cause(block: tuple[Any, ...]) -> bool:
        within = merged(((0, y), mass) for law in checked for (x, y), mass in law.items() if x in block)
        return {causal_means[cause(x)] for x in block} == {conditional_means([within])[0]}

    discards = all(candidate.is_causal for candidate in found)
    recovers = bool(best) and all(r.is_causal and len(r.blocks) == len(causal_means) for r in best)
    keeps = bool(best) and all(map(predicts_as_cause, {block for r in best for block in r.blocks}))
    hypotheses = _hypotheses(checked, by_cause, cause)
    # One representation can refute the first conclusion. Anything else needs the whole list.
    known: tuple[Any, Any, Any] = discards, recovers, keeps
    if not is_complete:
        known = None if discards else False, None, None
    return InvariantRepresentations(found, best, is_complete, *known, hypotheses, all(hypotheses.values()))


@findings.time_limited
def model_representations(model: Model, *, time_limit: float = TIME_LIMIT) -> InvariantRepresentations:
    """`invariant_representations` of a model's predictors. The cause H is the target's parents.

    A model that is not discrete breaks the theorem's hypotheses. Its graph may still refute the conclusion.
    """
    target, deadline = target_of(model), Deadline(time_limit)
    predictors, parents = predictors_of(model), model.sem.parents(target)
    if endless := [node for node in (*predictors, target) if _is_continuous(model, node)]:
        return _outside_the_theorem(model, endless, deadline)
    laws, causes, count = {}, set(), len(predictors)
    for label, sem in model.environments.items():
        joint = joint_distribution(sem, [*predictors, *parents, target], watch=deadline.check)
        laws[label] = merged(((row[:count], row[-1]), mass) for row, mass in joint.items())
        causes |= {(row[:count], row[count:-1]) for row in joint}
    if len(cause_of := dict(causes)) < len(causes):
        raise InputError("Theorem 3.9 needs predictors that determine the target's parents. These do not.")
    found = invariant_representations(laws, cause_of.__getitem__, time_limit=deadline.remaining)
    return replace(found, names=predictors)


def _is_continuous(model: Model, node: str) -> bool:
    """Whether noise with infinitely many values is added to `node`, or to a weighted sum that makes it up."""
    pending, seen = [node], {node}
    while pending:
        mechanism = model.sem.mechanism(pending.pop())
        draws = (term for term in (*mechanism.noises, *mechanism.others) if isinstance(term, Noise))
        if not all(map(_is_finite, draws)):
            return True
        pending += mechanism.weights.keys() - seen
        seen |= mechanism.weights.keys()
    return False


def _is_finite(draw: Noise) -> bool:
    if draw.family.name in ("Bernoulli", "Categorical"):
        return True
    return draw.is_constant_call() and draw.family.outcomes(*draw.constants()) is not None


def _outside_the_theorem(model: Model, endless: list[str], deadline: Deadline) -> InvariantRepresentations:
    target, graph = target_of(model), graph_with_environment(model, deadline)
    parents = observed_parents(model)
    # With a hidden parent, any predictor may be a function of the cause.
    is_observed = len(parents) == len(model.sem.parents(target))
    others = deadline.watch(node for node in predictors_of(model) if is_observed and node not in parents)
    extra = next((node for node in others if separates(graph, target, [*parents, node])), None)
    reason = f"The theorem does not apply: it is about discrete variables, unlike {show_set(endless)}. "
    if extra is None:
        reason += "The graph shows no invariant Φ that keeps more than the cause, though there may be one."
    else:
        phi = show_vector([*parents, extra])
        reason += f"Its conclusion fails too: Φ = {phi} is invariant and keeps {extra}, which is no cause."
    hypotheses = {"The target, the cause and the effect have finitely many values": False}
    discards = None if extra is None else False
    return InvariantRepresentations([], [], False, discards, None, None, hypotheses, False, (), reason)


def _enumerate(
    laws: Sequence[Law], inputs: Sequence[Any], cause: Callable[[Any], Hashable], deadline: Deadline
) -> tuple[list[Representation], bool]:
    """Φ is invariant exactly when each of its blocks is, so find the blocks first. A block is a bit mask."""
    square = sum(y * y * mass for law in laws for (_, y), mass in law.items())
    found: list[Representation] = []
    is_complete = False
    with suppress(OutOfTime):
        explained = dict(_invariant_blocks(laws, inputs, deadline))
        members = {mask: tuple(x for i, x in enumerate(inputs) if mask >> i & 1) for mask in explained}
        causes = {mask: set(map(cause, block)) for mask, block in members.items()}
        starting_at: dict[int, list[int]] = {}
        for mask in explained:
            starting_at.setdefault(mask & -mask, []).append(mask)
        for masks in _partitions(2 ** len(inputs) - 1, starting_at, deadline):
            if len(found) == _MOST_REPRESENTATIONS:
                raise OutOfTime
            risk = Fraction(square - sum(explained[mask] for mask in masks), len(laws))
            groups = [causes[mask] for mask in masks]
            is_causal = sum(map(len, groups)) == len(set().union(*groups))
            found.append(Representation(tuple(members[mask] for mask in masks), risk, is_causal))
        is_complete = True
    return sorted(found, key=lambda candidate: (candidate.risk, -len(candidate.blocks))), is_complete


def _invariant_blocks(
    laws: Sequence[Law], inputs: Sequence[Any], deadline: Deadline
) -> Iterator[tuple[int, Fraction]]:
    """Each set of inputs with one mean of Y in all environments, and the share of E[Y²] that it explains."""
    totals = [[(Fraction(0), Fraction(0))] * len(laws)]
    for x in inputs:
        rows = [[(mass, y * mass) for (other, y), mass in law.items() if other == x] for law in laws]
        own = [(sum(mass for mass, _ in row), sum(moment for _, moment in row)) for row in rows]
        for without in deadline.watch(totals[:]):
            totals.append([(a + c, b + d) for (a, b), (c, d) in zip(without, own, strict=True)])
            if len(means := {moment / mass for mass, moment in totals[-1] if mass}) == 1:
                yield len(totals) - 1, means.pop() ** 2 * sum(mass for mass, _ in totals[-1])


def _partitions(
    rest: int, starting_at: dict[int, list[int]], deadline: Deadline
) -> Iterator[tuple[int, ...]]:
    deadline.check()
    if not rest:
        yield ()
    for mask in starting_at.get(rest & -rest, ()):
        if mask & rest == mask:
            yield from ((mask, *others) for others in _partitions(rest ^ mask, starting_at, deadline))


def _hypotheses(
    laws: Sequence[Law], by_cause: Sequence[Law], cause: Callable[[Any], Hashable]
) -> dict[str, bool]:
    labels = [conditionals(law) for law in by_cause]
    levels = sorted({y for law in laws for _, y in law})
    flips = {min(law.get(levels[0], 0), law.get(levels[-1], 0)) for given in labels for law in given.values()}
    effects = [conditionals({((cause(x), y), x): mass for (x, y), mass in law.items()}) for law in laws]
    is_stable = all(given == labels[0] for given in labels)
    is_flipped = len(flips) == 1 and 0 < min(flips) < 0.5
    is_copied = all(_is_noisy_copy(given, levels[0], levels[-1]) for given in effects)
    return {
        "The target has two values": len(levels) <= 2,
        "H takes the same values, with the same P(Y | H), in every environment": is_stable,
        "Y is Ψ(H) flipped with one probability, which is not 0, 1/2 or 1": is_flipped,
        "The rest of the input is one bit Z: Y, flipped with one probability": is_copied,
        "That probability differs between environments": any(given != effects[0] for given in effects),
    }


def _is_noisy_copy(effects: dict[Any, dict[Any, Fraction]], lowest: Any, highest: Any) -> bool:
    """Whether each H leaves two inputs, whose chances swap with Y and are the same pair for every H."""
    chances = set()
    for h in {h for h, _ in effects}:
        low, high = effects.get((h, lowest), {}), effects.get((h, highest), {})
        inputs = low.keys() | high.keys()
        if len(inputs) != 2 or (low and high and any(low.get(x, 0) + high.get(x, 0) != 1 for x in inputs)):
            return False
        chances.add(max((low or high).values()))
    return len(chances) == 1


def _show_block(block: tuple[Any, ...]) -> str:
    return show_set(show_vector(x) if isinstance(x, tuple) else x for x in block)

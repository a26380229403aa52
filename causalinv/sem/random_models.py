"""Random linear models, and random interventions on any model."""

from collections.abc import Sequence

import numpy as np

from causalinv._support.errors import InputError, check_choice, quote
from causalinv.sem.equations.expressions import Name, Noise, Sum
from causalinv.sem.limits import MAX_ENVIRONMENTS, MAX_VARIABLES, check_limit
from causalinv.sem.matrices import with_noise
from causalinv.sem.model import SEM
from causalinv.sem.sampling import check_count
from causalinv.sem.streams import RandomState, as_generator

Range = float | tuple[float, float]
KINDS = ("shift", "scale", "shift+scale", "do")


def random_sem(
    nodes: int,
    mean_degree: float = 2,
    *,
    weights: Range = (0.5, 1.5),
    sd: Range = 1,
    noise: str = "normal",
    random_state: RandomState = None,
) -> SEM:
    """A linear model over x0, x1, … on an Erdős–Rényi DAG, whose causal order is random too.

    Parameters
    ----------
    nodes
        The number of variables.
    mean_degree
        The expected number of parents plus children of a variable. At ``nodes − 1`` the DAG is complete.
    weights
        The range of the weights' sizes. Signs are random.
    sd
        The range of the noises' standard deviations.
    noise
        As in `SEM.from_weights`.
    random_state
        A seed or a NumPy generator.
    """
    check_limit("The model", check_count(nodes, "variables"), "variables", MAX_VARIABLES)
    if not mean_degree >= 0:
        raise InputError(f"The mean degree must not be negative, but is {mean_degree}.")
    rng = as_generator(random_state)
    order = rng.permutation(nodes)
    density = min(mean_degree / max(nodes - 1, 1), 1)
    names = [Name(f"x{i}") for i in range(nodes)]
    equations = dict.fromkeys(name.name for name in names)
    for earlier, spread in enumerate(_uniform(rng, sd, nodes, "sd")):
        parents = np.sort(order[rng.choice(earlier, rng.binomial(earlier, density), replace=False)])
        signed = _signed(rng, weights, len(parents), "weights")
        total = Sum(tuple(names[i] for i in parents.tolist()), tuple(signed))
        equations[names[order[earlier]].name] = with_noise(total, 0, spread, noise)
    return SEM(equations)


def random_environments(
    sem: SEM,
    count: int,
    *,
    target: str | None = None,
    share: float = 0.3,
    kinds: str | Sequence[str] = ("shift+scale",),
    shift: Range = (1, 3),
    scale: Range = (1.5, 3),
    random_state: RandomState = None,
) -> dict[int, SEM]:
    """The model itself as environment 0, then ``count − 1`` random interventions on it.

    Parameters
    ----------
    sem
        Any model.
    count
        The number of environments.
    target
        A variable that is never intervened on, which makes every environment valid for it.
    share
        The share of the other observed variables that each environment intervenes on; at least one is.
    kinds
        Each intervention is one of these at random: "shift", "scale", "shift+scale" or "do".
        A variable without noise to scale is shifted instead.
    shift
        The range of the size of a shift, and of the value of a "do". Signs are random.
    scale
        The range of the factor on a noise's sd.
    random_state
        A seed or a NumPy generator.
    """
    check_limit("The model", check_count(count, "environments"), "environments", MAX_ENVIRONMENTS)
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    for kind in kinds or [""]:
        check_choice("kind of intervention", kind, KINDS)
    if not 0 < share <= 1:
        raise InputError(f"The share must be above 0 and at most 1, but is {share}.")
    if target is not None:
        sem.mechanism(target)
    if not (candidates := [node for node in sem.observed if node != target]):
        raise InputError("The model has no observed variable but the target to intervene on.")
    rng, size = as_generator(random_state), max(round(share * len(candidates)), 1)
    environments = {0: sem}
    for label in range(1, count):
        nodes = [candidates[i] for i in rng.choice(len(candidates), size, replace=False)]
        chosen = {node: _possible(sem, node, kinds[rng.integers(len(kinds))]) for node in nodes}
        amounts, factors = _signed(rng, shift, size, "shift"), _uniform(rng, scale, size, "scale")
        model = sem
        for kind, intervene, values in (
            ("scale", SEM.scale, factors),
            ("shift", SEM.shift, amounts),
            ("do", SEM.do, amounts),
        ):
            if changes := {
                node: value for node, value in zip(nodes, values, strict=True) if kind in chosen[node]
            }:
                model = intervene(model, changes)
        environments[label] = model
    return environments


def _possible(sem: SEM, node: str, kind: str) -> str:
    draws = sem.mechanism(node).simplified.random_parts()
    can_scale = draws and all(isinstance(draw, Noise) for draw in draws)
    return kind if can_scale or kind == "do" else "shift"


def _uniform(rng: np.random.Generator, limits: Range, size: int, what: str) -> list[float]:
    ends = np.ravel(limits)
    if ends.dtype.kind not in "iuf" or len(ends) not in (1, 2) or not 0 <= ends[0] <= ends[-1] < np.inf:
        raise InputError(f"{what} must be a number or a range with 0 ≤ low ≤ high, not {quote(limits)}.")
    return rng.uniform(ends[0], ends[-1], size).tolist()


def _signed(rng: np.random.Generator, limits: Range, size: int, what: str) -> list[float]:
    return np.copysign(_uniform(rng, limits, size, what), rng.random(size) - 0.5).tolist()

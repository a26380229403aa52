"""Designs against brute force, and their power: ``python -m benchmarks.study_design [GOAL …]``.

Brute force tries combinations of one environment fewer, each of which holds, shifts and rescales, or only
rescales some of the allowed variables. The power of the first few designs that get a number of rows is
simulated again, on other seeds and always from rows.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

import causalinv as ci
from causalinv.data import as_table
from causalinv.sem import sample_arrays
from theory_checks import Design, check_predictor, design_environments, general_position
from theory_checks.model_checks import linear_predictors, linear_problem
from theory_checks.sampling_error import CentredRisks

_SEED = 90_000
# By goal: the models, and how many of their designs have their power simulated again.
_SIZES = {"icp": (100, 8), "irm": (100, 12), "general-position": (24, 8)}
# Drawing more rows than this in all, 200 times over, would take most of the study's time.
_MOST_ROWS = 300_000
_STUDIES = 200  # A power of 80% is then measured with a standard error of 2.8 points.
_MOST_COMBINATIONS = 150
# The designs that brute force tries where none was found, and where one was. ICP's are the quickest to judge.
_TRIES = {"icp": (10, _MOST_COMBINATIONS), "irm": (2, 20), "general-position": (2, 20)}


def random_task(seed: int) -> tuple[ci.Model, list[str], int | None]:
    """A model of 4 to 6 variables in 1 or 2 environments, what may be changed, and how much at once."""
    rng = np.random.default_rng(seed)
    while not (sem := ci.random_sem(int(rng.integers(4, 7)), 2.5, random_state=rng)).graph.edges:
        pass
    target = str(rng.choice([node for node in sem.nodes if sem.parents(node)]))
    environments = ci.random_environments(sem, int(rng.integers(1, 3)), target=target, random_state=rng)
    others = [node for node in sem.nodes if node != target]
    allowed = [node for node in others if rng.random() < 0.85] or others
    return ci.Model(sem, environments, target), allowed, (1, 2, None)[seed % 3]


def reaches(model: ci.Model, goal: str) -> bool:
    if goal == "icp":
        if len(model.environments) == 1:
            return False
        named = ci.ICP(test="classic").fit_moments(model.population(), model.target).discovery_.causes
        return set(named) >= set(model.sem.parents(model.target))
    if goal == "irm":
        return linear_predictors(model, time_limit=0.6).optimum.startswith("causal")
    problem = linear_problem(model)
    return general_position(problem.second_moments, problem.noise_moments, time_limit=1).verdict.startswith(
        "holds"
    )


def every_design(model: ci.Model, allowed: list[str], at_once: int | None, count: int) -> Iterator[ci.Model]:
    rng, sem = np.random.default_rng(0), model.sem
    subsets = [s for size in range(1, (at_once or len(allowed)) + 1) for s in combinations(allowed, size)]
    pool = [(subset, kind) for subset in reversed(subsets) for kind in ("both", "scale", "do")]

    def environment(subset: tuple[str, ...], kind: str) -> ci.SEM:
        amounts, factors = (
            {name: round(rng.uniform(*ends), 2) for name in subset} for ends in ((-3, 3), (1.5, 3))
        )
        return (
            sem.do(amounts) if kind == "do" else sem.scale(factors).shift(amounts if kind == "both" else {})
        )

    if len(pool) ** count <= 10**5:
        chosen = [*combinations_with_replacement(pool, count)]
        chosen = [chosen[i] for i in rng.permutation(len(chosen))]
    else:
        chosen = [[pool[i] for i in rng.integers(len(pool), size=count)] for _ in range(_MOST_COMBINATIONS)]
    for changes in islice(chosen, _MOST_COMBINATIONS):
        added = {f"tried {i}": environment(*change) for i, change in enumerate(changes)}
        yield replace(model, environments={**model.environments, **added})


def is_beaten(design: Design, model: ci.Model, allowed: list[str], at_once: int | None) -> bool:
    """Whether brute force needs one environment fewer, or reaches the goal where the design does not."""
    if design.status != "found":
        count = 3 * len(model.sem.nodes) if design.goal == "general-position" else len(allowed)
        return any(
            reaches(m, design.goal)
            for m in islice(every_design(model, allowed, at_once, count), _TRIES[design.goal][0])
        )
    count = len(design.added) - 1
    if design.goal == "general-position" and len(model.environments) + count < 2 * len(model.sem.nodes) - 2:
        return False  # Assumption 3.7's count rules it out
    fewer = islice(every_design(model, allowed, at_once, count), _TRIES[design.goal][1])
    return count >= 0 and any(reaches(m, design.goal) for m in fewer)


def simulated_power(design: Design, rng: np.random.Generator) -> float:
    model, needed, successes = design.model, design.rows_needed, []
    column = model.sem.nodes.index(model.target)
    others = [node for node in model.sem.nodes if node != model.target]
    parents = {f"x{others.index(name)}" for name in model.sem.parents(model.target)}
    for _ in range(_STUDIES):
        values, codes = sample_arrays(model.environments, needed.rows, rng)
        X, y = np.delete(values, column, axis=1), values[:, column]
        if design.goal == "icp":
            successes.append(parents <= set(ci.ICP().fit(X, y, environments=codes).causes_))
        else:
            successes.append(not check_predictor(CentredRisks(as_table(X, y, codes)), needed.rival))
    return float(np.mean(successes))


def _total_rows(design: Design) -> int:
    return design.rows_needed.rows * len(design.model.environments)


def main(goals: list[str]) -> None:
    for goal in goals:
        tally: Counter[str] = Counter()
        gaps = []
        models, measured = _SIZES[goal]
        for seed in range(_SEED, _SEED + models):
            model, allowed, at_once = random_task(seed)
            power = 0.8 if len(gaps) < measured else None
            design = design_environments(
                model, allowed, goal=goal, at_once=at_once, power=power, time_limit=10
            )
            outcomes = [design.status, *["beaten"] * is_beaten(design, model, allowed, at_once)]
            if design.status == "found" and not reaches(design.model, goal):
                outcomes.append("not confirmed")
            tally.update(outcomes)
            if (needed := design.rows_needed) and needed.rows and _total_rows(design) <= _MOST_ROWS:
                gaps.append(100 * (simulated_power(design, np.random.default_rng(seed)) - needed.power))
                outcomes.append(f"{needed.rows} rows, {gaps[-1]:+.1f} points")
            elif needed:
                outcomes.append(f"{needed.rows} rows" if needed.rows else needed.success)
            print(goal, seed, ", ".join(outcomes), file=sys.stderr)
        print(f"{goal}: {dict(tally)}; power less its promise in {len(gaps)} designs:", end=" ")
        print(f"mean {np.mean(gaps):.1f} points, from {min(gaps):.1f} to {max(gaps):.1f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["icp", "irm", "general-position"])

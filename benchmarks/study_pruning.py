"""Branch and bound: ``agreement [PROBLEMS]`` with testing every set, or ``reach PREDICTORS PROBLEMS``.

``glm-agreement``, ``glm-reach`` and ``glm-stress [PROBLEMS]`` are for binary and count targets. The last
argument may be ``from=SEED``, to share a study among several runs.
"""

import sys
import time

import numpy as np

import causalinv as ci
from benchmarks.problems import glm_problem, sparse_problem
from causalinv.data import as_table
from causalinv.icp.invariance.choice import choose_test
from causalinv.icp.search.budget import Budget
from causalinv.icp.search.choice import Search
from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.pruned.branch import Branch
from causalinv.icp.search.pruned.screens import ApproximateScreen

# The search was designed on seeds below this.
FIRST_SEED = 90_000


def fit(problem, **options):
    return ci.ICP(**options).fit(problem.X, problem.y, environments=problem.environments)


def compare(problem, **options):
    """Whether the causes agree, whether the bounds hold, whether there is a cause, and whether it swept."""
    pruned, exact = (fit(problem, search=search, **options) for search in ("pruned", "exhaustive"))
    return (
        (pruned.causes_, pruned.undecided_, pruned.model_rejected_)
        == (exact.causes_, [], exact.model_rejected_),
        (pruned.pvalues_ >= exact.pvalues_).all()
        and not ((pruned.conf_int_ - exact.conf_int_) * [1, -1] > 1e-9).any(axis=None),
        bool(exact.causes_),
        pruned.discovery_.is_exhaustive,
    )


def report(name, outcomes):
    same, bounded, with_causes, swept = np.sum(outcomes, axis=0)
    print(
        f"{name}: of {len(outcomes)} problems, {same} have the same causes, and in {bounded} the p-values "
        f"and intervals bound the exact ones. {with_causes} name a cause. {swept} ended by testing every set."
    )


def agreement(problems=200):
    rng, outcomes = np.random.default_rng(FIRST_SEED), {"robust": [], "classic": []}
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        predictors, rows, environments = rng.integers(13, 21), rng.choice([200, 2000]), rng.integers(2, 5)
        kinds = rng.choice(["shift+scale", "shift", "scale", "do"])
        problem = sparse_problem(int(predictors), int(rows), seed, int(environments), kinds=str(kinds))
        for test, found in outcomes.items():
            found.append(compare(problem, test=test))
    for test, found in outcomes.items():
        report(test, found)


def glm_agreement(problems=200, most_predictors=13):
    rng, outcomes = np.random.default_rng(FIRST_SEED), {"binary": [], "count": []}
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        family, predictors = ("binary", "count")[seed % 2], int(rng.integers(8, most_predictors + 1))
        problem = glm_problem(family, predictors, rng.choice([200, 1000]), seed, rng.integers(2, 7))
        outcomes[family].append(compare(problem, family=family))
    for family, found in outcomes.items():
        report(family, found)


def glm_stress(problems=200):
    """On hard data, how often the approximation rules out a set that the test accepts, in random branches."""
    sets, accepted, lost, false = bits_of(np.arange(256), 8), 0, [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        rng, drawn = np.random.default_rng(seed), ("binary", "count", "count")[seed % 3]
        hard = {"strength": rng.choice([1, 2, 4]), "rarity": rng.choice([0, 2, 4]), "shape": 0.3}
        X, y, e, _ = glm_problem(drawn, 8, rng.choice([40, 150, 600]), seed, rng.integers(2, 7), **hard)
        kept = (e > 0) | (np.arange(len(e)) < rng.choice([15, 600]))
        if y[kept].nunique() < 2:
            continue
        name, family = ("mean", "continuous") if seed % 3 == 2 else ("robust", drawn)
        test = choose_test(as_table(X[kept], y[kept], e[kept]), name, family)
        exact, screen = test.fit_sets(sets).pvalues, ApproximateScreen(test, Budget())
        for near in rng.permutation(sets[exact > 0.05])[:20]:
            free = rng.random(8) < rng.random()
            inside = (sets == near)[:, ~free].all(axis=1)
            if exact[inside][[0, -1]].max() > 0.05:  # the search gives a branch's ends the real test
                continue
            inside &= exact > 0.05
            sums = screen.bounds(Branch(np.arange(8), near & ~free, free, 0.0)).sums
            is_lost = sums.fit_sets(sets[inside]).pvalues <= 0.05
            accepted += inside.sum()
            lost += [(seed, float(pvalue)) for pvalue in exact[inside][is_lost].round(2)]
        record = Search(alpha=0.05, method="pruned", budget=300).run(test).record
        cleared = (~sets[exact > 0.05]).any(axis=0)
        false += bool((cleared & (record.best <= 0.05)).any())
    print(f"Of {accepted:,} accepted sets, {len(lost)} were ruled out. By seed, with p-values: {lost[:40]}")
    print(f"In {false} of {problems} problems the search kept a variable that some accepted set lacks.")


def glm_reach(predictors, problems, rows=1000):
    def draw(predictors, seed):
        return glm_problem(("binary", "count")[seed % 2], predictors, rows, seed, 4)

    reach(predictors, problems, draw, 30 if predictors <= 22 else 60)


def reach(
    predictors, problems, draw=lambda predictors, seed: sparse_problem(predictors, 10_000, seed), limit=0
):
    limit = limit or (10 if predictors <= 40 else 60)
    fit(draw(8, 0), search="pruned")  # compiles
    seconds, settled, false = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        problem, started = draw(predictors, seed), time.perf_counter()
        found = fit(problem)
        seconds.append(time.perf_counter() - started)
        settled.append(not found.undecided_)
        false.append(bool(set(found.causes_) - problem.parents))
        print(f"seed {seed}: {seconds[-1]:.1f} s, {len(found.undecided_)} undecided", file=sys.stderr)
    in_time = np.sum(np.array(settled) & (np.array(seconds) <= limit))
    print(
        f"{predictors} predictors, {problems} problems: {in_time} settled within {limit} s, "
        f"{sum(settled)} within the budget, {sum(false)} with a false cause. "
        f"Median {np.median(seconds):.1f} s, most {max(seconds):.0f} s."
    )


if __name__ == "__main__":
    studies = {
        "agreement": agreement,
        "reach": reach,
        "glm-agreement": glm_agreement,
        "glm-reach": glm_reach,
        "glm-stress": glm_stress,
    }
    if sys.argv[-1].startswith("from="):
        FIRST_SEED = int(sys.argv.pop().removeprefix("from="))
    studies[sys.argv[1]](*map(int, sys.argv[2:]))

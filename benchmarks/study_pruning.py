"""Branch and bound: ``agreement`` with the exhaustive search, or its ``reach PREDICTORS PROBLEMS``."""

import sys
import time

import numpy as np

import causalinv as ci
from benchmarks.problems import sparse_problem

# The search was designed on seeds below this.
FIRST_SEED = 3000


def fit(problem, **options):
    return ci.ICP(**options).fit(problem.X, problem.y, environments=problem.environments)


def agreement(problems=200):
    rng, agreed = np.random.default_rng(FIRST_SEED), np.zeros(2, dtype=int)
    with_causes = swept = 0
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        predictors, rows, environments = rng.integers(13, 21), rng.choice([200, 2000]), rng.integers(2, 5)
        kinds = rng.choice(["shift+scale", "shift", "scale", "do"])
        problem = sparse_problem(int(predictors), int(rows), seed, int(environments), kinds=str(kinds))
        for column, test in enumerate(("robust", "classic")):
            pruned, exact = (fit(problem, test=test, search=search) for search in ("pruned", "exhaustive"))
            agreed[column] += (
                (pruned.causes_, pruned.undecided_, pruned.model_rejected_)
                == (exact.causes_, [], exact.model_rejected_)
                and (pruned.pvalues_ >= exact.pvalues_).all()
                and not ((pruned.conf_int_ - exact.conf_int_) * [1, -1] > 1e-9).any(axis=None)
            )
            with_causes += bool(exact.causes_)
            swept += pruned.discovery_.is_exhaustive
    print(f"Of {problems} problems, robust agrees on {agreed[0]} and classic on {agreed[1]}.")
    print(f"{with_causes} of the {2 * problems} fits name a cause.")
    print(f"{swept} used up the budget and were finished by testing every set.")


def reach(predictors, problems):
    limit = 10 if predictors <= 40 else 60
    fit(sparse_problem(14, 100, 0), search="pruned")  # compiles
    seconds, settled, false = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + problems):
        problem, started = sparse_problem(predictors, 10_000, seed), time.perf_counter()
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
    {"agreement": agreement, "reach": reach}[sys.argv[1]](*map(int, sys.argv[2:]))

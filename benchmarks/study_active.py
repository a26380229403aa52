"""How many interventions it takes to identify the parents, suggested and at random."""

import sys

import numpy as np
import pandas as pd

import causalinv as ci
from causalinv.data import frame_table
from causalinv.icp.discovery import discover
from causalinv.output.summary import Grid

# The data are searched again after every round, so each search is strict.
ALPHA = 0.005
ROWS, SHIFT = 500, 5.0


def rounds_needed(nodes, is_suggested, seed):
    """Shift one variable a round, the first at random. None if the parents are never identified."""
    rng = np.random.default_rng(seed)
    sem = ci.random_sem(nodes, mean_degree=3, random_state=seed)
    target = str(rng.choice([name for name in sem.nodes if sem.parents(name)]))
    queue = [str(name) for name in rng.permutation([name for name in sem.nodes if name != target])]
    data, done, choice = [sem.sample(ROWS, random_state=rng).assign(environment=0)], [], queue[0]
    while choice is not None:
        done.append(choice)
        data.append(sem.shift({choice: SHIFT}).sample(ROWS, random_state=rng).assign(environment=len(done)))
        found = discover(frame_table(pd.concat(data, ignore_index=True), target, "environment"), alpha=ALPHA)
        if set(found.causes) == set(sem.parents(target)):
            return len(done)
        if is_suggested:
            choice = ci.suggest_intervention(found, done=done).variable
        else:
            choice = next((name for name in queue if name not in done and name not in found.causes), None)
    return None


def compare(nodes, problems):
    """Rounds by problem, suggested then random. A failure costs one round per predictor."""
    rounds = [[rounds_needed(nodes, policy, seed) for policy in (True, False)] for seed in range(problems)]
    rounds = np.array(rounds, dtype=float)
    return np.nan_to_num(rounds, nan=nodes - 1), np.isnan(rounds)


def main(problems=100):
    rows = []
    for nodes in (8, 13):
        rounds, failed = compare(nodes, problems)
        for place, policy in enumerate(("suggested", "random")):
            own, other = rounds[:, place], rounds[:, 1 - place]
            error = own.std(ddof=1) / np.sqrt(problems)
            rows.append((nodes - 1, policy, own.mean(), error, np.mean(own < other), failed[:, place].mean()))
    print(
        Grid(
            ("predictors", "policy", "mean rounds", "standard error", "wins", "never identified"), rows
        ).text()
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

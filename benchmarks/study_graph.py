"""The accuracy of `CausalGraph`. Run ``python -m benchmarks.study_graph peers|calibration|wide|real``."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import causalinv as ci
from benchmarks.graph_problems import FAMILIES, errors, problem

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The comparison with the peers has problems of its own.
FIRST_SEED, PEERS_SEED = 90000, 7000
# What each condition of Sachs and others (2005) is meant to act on.
SACHS_TARGETS = {
    "cd3cd28_aktinhib": "akt",
    "cd3cd28_g0076": "pkc",
    "cd3cd28_psitect": "pip2",
    "cd3cd28_u0126": "mek",
    "cd3cd28_ly": "pip3",
    "pma": "pkc",
    "b2camp": "pka",
}


def probabilities(samples):
    return ci.CausalGraph().fit(samples).probabilities_.to_numpy()


def peers(graphs=20, count=2):
    """Errors per graph, beside `count` peers. An undirected edge counts as missed."""
    from benchmarks.graph_peers import PEERS

    methods = {
        "CausalGraph": lambda samples: probabilities(samples) > 0.5,
        **dict(list(PEERS.items())[:count]),
    }
    print(f"| Errors per graph | {' | '.join(methods)} |\n|---|{'--:|' * len(methods)}")
    for family, options in FAMILIES.items():
        problems = [problem(PEERS_SEED + seed, **options) for seed in range(graphs)]
        means = [np.mean([errors(fit(p.samples), p.truth) for p in problems]) for fit in methods.values()]
        print(f"| {family} | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


def calibration(graphs=200):
    """The share of edges that are true, and their number, by the probability that they were given."""
    bounds = [0.1, 0.3, 0.5, 0.7, 0.9, 1]
    print("| True edges | .1–.3 | .3–.5 | .5–.7 | .7–.9 | over .9 |\n|---|--:|--:|--:|--:|--:|")
    for family, options in FAMILIES.items():
        problems = [problem(FIRST_SEED + seed, **options) for seed in range(graphs)]
        given = np.digitize([probabilities(p.samples) for p in problems], bounds, right=True)
        truth = np.array([p.truth for p in problems])
        cells = [
            f"{truth[given == k].mean():.0%} of {np.sum(given == k):,}" if np.any(given == k) else ""
            for k in range(1, 6)
        ]
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


def wide():
    """Whole graphs, and one target's parents, in 3 × 1,000 rows."""
    probabilities(problem(0, 25).samples)
    for size, graphs in [(20, 5), (100, 10), (1000, 1)]:
        scores, seconds = [], []
        for seed in range(graphs):
            samples, truth = problem(FIRST_SEED + seed, size)
            started = time.perf_counter()
            found = probabilities(samples) > 0.5
            seconds.append(time.perf_counter() - started)
            scores.append(2 * np.sum(found & truth) / (found.sum() + truth.sum()))
        print(
            f"{size} variables: F1 {np.mean(scores):.3f}, least {min(scores):.3f}, {max(seconds):.1f} s",
            flush=True,
        )
    counts, seconds = np.zeros(3, dtype=int), []
    for seed in range(40):
        samples, truth = problem(FIRST_SEED + seed, 500)
        target = int(truth.any(axis=0).argmax())
        rows, sites = np.vstack(samples), np.repeat(np.arange(3), 1000)
        X, is_parent = np.delete(rows, target, axis=1), np.delete(truth[:, target], target)
        started = time.perf_counter()
        found = ci.probable_causes(X, rows[:, target], sites)["probability"].to_numpy() > 0.5
        seconds.append(time.perf_counter() - started)
        counts += [np.sum(found & is_parent), is_parent.sum(), np.sum(found & ~is_parent)]
    print("One target among 500: {} of {} parents, {} false, at most {:.2f} s".format(*counts, max(seconds)))


def real():
    """True edges among those named, on tables with a known graph."""
    from benchmarks.graph_peers import PEERS

    tunnel, sachs = pd.read_csv(DATA / "chamber_lt.csv"), pd.read_csv(DATA / "sachs_log.csv")
    both = pd.concat([tunnel, pd.read_csv(DATA / "chamber_lt_sensors.csv")])
    for title, frame, column, edges, known in [
        ("Light tunnel", tunnel, "experiment", "chamber_lt_edges.csv", None),
        ("With the sensors' experiments", both, "experiment", "chamber_lt_edges.csv", None),
        ("Sachs", sachs, "condition", "sachs_consensus_edges.csv", None),
        ("Sachs, interventions known", sachs, "condition", "sachs_consensus_edges.csv", SACHS_TARGETS),
    ]:
        graph = ci.CausalGraph(interventions=known).fit(frame, environments=column).probabilities_
        truth = pd.DataFrame(False, graph.index, graph.columns)
        for source, target in pd.read_csv(DATA / edges).to_numpy():
            truth.loc[source, target] = True
        samples = [own[graph.index].to_numpy(float) for _, own in frame.groupby(column, sort=False)]
        found = {"CausalGraph": graph.to_numpy() > 0.5} | (
            {} if known else {"UT-IGSP": PEERS["UT-IGSP"](samples)}
        )
        is_edge = truth.to_numpy()
        cells = [
            f"{name} {np.sum(own & is_edge)} of {own.sum()}, {np.sum(own & is_edge.T)} reversed"
            for name, own in found.items()
        ]
        is_linked = (graph + graph.T).to_numpy() > 0.5
        cells.append(
            f"our links, whatever their direction, {np.sum(is_linked & is_edge)} of {is_linked.sum() // 2}"
        )
        print(f"{title}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    {"peers": peers, "calibration": calibration, "wide": wide, "real": real}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )

"""Why the published IRM differs from our IRMv1: ``python -m benchmarks.study_published_irm``."""

import numpy as np

from causalinv import IRMv1
from causalinv.core.risks import QuadraticRisks
from theory_checks.experiments.authors_descent import authors_representation
from theory_checks.experiments.replication import Records, replicate
from theory_checks.experiments.synthetic import PUBLISHED, SETUPS, draw_chain

RUNS = 10


def trial(generator: np.random.Generator, setup: str) -> Records:
    chain = draw_chain(generator, setup)
    table = chain.sample(1000, generator)
    phi = authors_representation(QuadraticRisks.from_moments(table.moments, table.moments.columns[-1]))
    strengths = np.linalg.svd(phi, compute_uv=False)
    rank = int((strengths > strengths[0] / 100).sum())
    path = IRMv1().solve(table).details["path_coefs"]
    return [
        {"method": "descent", "rank": rank, **chain.errors(phi.sum(axis=0))},
        *({"method": f"λ {place}", **chain.errors(coef)} for place, coef in enumerate(path)),
    ]


if __name__ == "__main__":
    runs = replicate(trial, {"setup": SETUPS}, runs=RUNS, random_state=2027, n_jobs=1)
    print("| Setup | Published | Their descent, redone | Its median rank | `IRMv1` at its best λ |")
    print("|---" * 5 + "|")
    for setup, own in runs.groupby("setup", sort=False):
        means = own.groupby("method")[["causal", "non_causal"]].mean()
        published = PUBLISHED.set_index(["setup", "method"]).loc[setup, "IRM"]
        best = means.loc[means.drop("descent").sum(axis=1).idxmin()]
        cells = [
            " / ".join(f"{error:.2g}" for error in row) for row in (published, means.loc["descent"], best)
        ]
        print(f"| {setup} | {cells[0]} | {cells[1]} | {own['rank'].median():g} | {cells[2]} |")

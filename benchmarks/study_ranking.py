"""The ranking's precision against the true edges, beside that of pooled least squares and of the lasso."""

from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import lars_path

from causalinv.data import frame_table
from causalinv.icp.diagnosis.ranking import rank_sets
from causalinv.output.summary import Grid

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The conditions whose reagent acts on each protein. They are left out when it is the target.
SACHS_REAGENTS = {
    "akt": ["cd3cd28_aktinhib"],
    "mek": ["cd3cd28_u0126"],
    "pip2": ["cd3cd28_psitect"],
    "pip3": ["cd3cd28_ly"],
    "pka": ["b2camp"],
    "pkc": ["cd3cd28_g0076", "pma"],
}
TABLES = [
    ("chamber_lt.csv", "chamber_lt_edges.csv", "experiment", {}),
    ("sachs_log.csv", "sachs_consensus_edges.csv", "condition", SACHS_REAGENTS),
]


def orders(frame, target, environment):
    """Each method's predictors, best first: by score, by |t|, and by when they enter the lasso's path."""
    X, y = frame.drop(columns=[target, environment]), frame[target]
    t = sm.OLS(y, sm.add_constant(X)).fit().tvalues.drop("const")
    is_active = (
        lars_path(((X - X.mean()) / X.std()).to_numpy(), (y - y.mean()).to_numpy(), method="lasso")[2] != 0
    )
    entry = np.where(is_active.any(axis=1), is_active.argmax(axis=1), np.inf)
    return {
        "ranking": rank_sets(frame_table(frame, target, environment)).variables.index,
        "least squares": t.abs().sort_values(ascending=False).index,
        "lasso": X.columns[np.argsort(entry, kind="stable")],
    }


def precision(data, edges, environment, acted_on):
    """For each target with k parents, count the parents among the first k, and in first place."""
    frame, truth = pd.read_csv(DATA / data), pd.read_csv(DATA / edges).groupby("target")["source"].agg(set)
    hits = []
    for target, parents in truth.items():
        kept = frame[~frame[environment].isin(acted_on.get(target, []))]
        for method, order in orders(kept, target, environment).items():
            hits.append((method, len(parents.intersection(order[: len(parents)])), order[0] in parents))
        chance = len(parents) / (frame.shape[1] - 2)
        hits.append(("chance", len(parents) * chance, chance))
    totals = pd.DataFrame(hits).set_index(0).astype(float).groupby(level=0, sort=False).sum()
    count = truth.map(len).sum()
    return [
        (data, method, count, top / count, len(truth), first / len(truth))
        for method, top, first in totals.itertuples()
    ]


if __name__ == "__main__":
    header = ("table", "method", "edges", "precision at k", "targets", "first is a parent")
    print(Grid(header, [row for table in TABLES for row in precision(*table)]).text())

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import causalinv as ci
from benchmarks.graph_problems import problem
from causalinv.data import variables_table
from causalinv.graph.score.scores import Drift, Scorer
from causalinv.graph.score.variables import prepare


def scorer_of(frame, environments=None):
    data = prepare(variables_table(frame, environments))
    return Scorer(data, Drift(0, 0, 0), np.zeros((len(data.names), len(data.rows)), dtype=bool), 0.0)


def test_in_one_environment_the_score_is_schwarzs():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)).cumsum(axis=1), columns=list("abc"))
    scorer = scorer_of(frame)
    a, b, c = map(scorer.variables.names.index, "abc")
    scores = scorer.score_subsets(c, np.array([], dtype=int), np.array([a, b]))
    fits = [sm.OLS(frame["c"], frame[list(own)].assign(one=1)).fit() for own in ["", "a", "b", "ab"]]
    np.testing.assert_allclose(scores - scores[0], [(fits[0].bic - fit.bic) / 2 for fit in fits], atol=0.02)


def test_graphs_that_the_data_cannot_tell_apart_score_alike():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    scorer = scorer_of(pd.DataFrame({"x": x, "y": x + rng.normal(size=3000)}), np.arange(3000) % 3)
    gains = [np.diff(scorer.score_subsets(j, np.array([], dtype=int), np.array([1 - j]))) for j in (0, 1)]
    assert gains[0] == pytest.approx(gains[1], abs=0.3)


@pytest.mark.parametrize(("drift", "rows"), [(0.0, np.inf), (0.1, 100)])
def test_drift_is_estimated(drift, rows):
    found = (
        ci.CausalGraph().fit(problem(0, environments=8, drift=drift).samples).result_.posterior.scorer.drift
    )
    assert [found.slopes, found.level] == pytest.approx([1 / rows] * 2, rel=0.5)


def test_a_weak_edge_is_found_given_enough_rows():
    sem = ci.SEM({"x": "Normal(0, 1)", "y": "0.03 * x + Normal(0, 1)"})
    frame = ci.sample([sem, sem.shift(x=1), sem.scale(x=2)], n=30_000, random_state=0)
    assert ci.CausalGraph().fit(frame, environments="environment").probabilities_.loc["x", "y"] > 0.9

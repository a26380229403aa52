from importlib import import_module

import numpy as np
import pytest

import causalinv as ci
from causalinv.core.risks import QuadraticRisks
from theory_checks.experiments import overparameterized, synthetic, unit_tests
from theory_checks.experiments.authors_descent import authors_representation


def test_figure_3_4_matches_the_published_erm_and_beats_the_published_irm():
    runs = synthetic.weight_errors(
        ["FOS", "FEU", "PES"], methods=["ERM", "IRM"], runs=6, random_state=7, n_jobs=1
    )
    means = runs.groupby(["method", "setup"])[["causal", "non_causal"]].mean()
    ratios = (means / synthetic.PUBLISHED.set_index(["method", "setup"])).dropna()
    assert ratios.loc["ERM"].to_numpy() == pytest.approx(1, abs=0.2)
    assert (ratios.loc["IRM"].max(axis=1) < [1 / 20, 1 / 2, 1 / 20]).all()


def test_the_authors_descent_gives_the_published_errors_at_a_high_rank():
    generator = np.random.default_rng(0)
    chain = synthetic.draw_chain(generator, "FES")
    moments = chain.sample(1000, generator).moments
    phi = authors_representation(QuadraticRisks.from_moments(moments, moments.columns[-1]))
    published = synthetic.PUBLISHED.set_index(["setup", "method"]).loc["FES", "IRM"].to_dict()
    assert chain.errors(phi.sum(axis=0)) == pytest.approx(published, rel=0.2)
    assert np.linalg.matrix_rank(phi, tol=0.01) >= 8


def test_icp_finds_the_causes_when_unscrambled():
    runs = synthetic.weight_errors(["FOU"], methods=["ICP"], runs=1, n_jobs=1)
    assert runs.loc[0, ["causal", "non_causal"]].tolist() == pytest.approx([0, 0], abs=0.001)


@pytest.mark.parametrize(("model", "setup"), [("authors", "FES"), ("text", "FOS")])
def test_exact_moments_give_the_exact_weights(model, setup):
    chain = synthetic.draw_chain(np.random.default_rng(0), setup, model)
    coef = ci.IRM().fit_moments(ci.population(chain.environments), "target").coef_
    assert coef == pytest.approx(np.append(chain.causal_weights, 0 * chain.causal_weights), abs=1e-3)


@pytest.mark.parametrize(
    ("problem", "environments", "oracle"), [("1s", 3, 10.45), ("2s", 3, 0), ("3s", 7, 0.013)]
)
def test_irm_reaches_the_published_oracle(problem, environments, oracle):
    options = {"environments": [environments], "runs": 1, "random_state": 7, "n_jobs": 1}
    errors = unit_tests.shuffled_errors([problem], ["IRM", "oracle"], **options)["error"]
    assert errors.tolist() == pytest.approx([oracle, oracle], rel=0.03, abs=0.005)


def test_discarding_the_unstable_column_helps_an_interpolator():
    risks = overparameterized.interpolation_errors([20], runs=4, n_jobs=1).groupby("method")["risk"].mean()
    assert risks["discard, then least norm"] < min(risks["least norm"], risks["IRMv1"]) / 2


def test_figure_3_3_draws_the_simulated_graph():
    edges = import_module("theory_checks.drawing.figure_3_3").draw().numbers
    assert set(edges["cause"] + ">" + edges["effect"]) == {"H>X1", "H>Y", "H>X2", "X1>Y", "Y>X2"}

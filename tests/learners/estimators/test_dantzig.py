import numpy as np
import pytest

import causalinv as ci
from benchmarks.study_dantzig import CAUSAL, confounded

EQUATIONS = {
    "H": "Normal(0, 1)",
    "X1": "H + Normal(0, 1)",
    "Y": "X1 + 2 * H + Normal(0, 1)",
    "X2": "Y + H + Normal(0, 1)",
}
SEM = ci.SEM(EQUATIONS, hidden=["H"])


def test_it_finds_the_causal_coefficients_under_hidden_confounding():
    moments = ci.population([SEM, SEM.scale(X1=2, X2=3).shift(X1=1)])
    dantzig = ci.CausalDantzig().fit_moments(moments, "Y")
    assert dantzig.coef_ == pytest.approx([1, 0], abs=1e-8)
    assert dantzig.identified_ and not dantzig.model_rejected_
    assert abs(ci.ERM().fit_moments(moments, "Y").coef_[1]) > 0.2


def test_two_centred_environments_give_the_closed_form():
    frames = [each.sample(3000, seed) for seed, each in enumerate([SEM, SEM.scale(X1=3, X2=4)])]
    frames = [frame[["X1", "X2", "Y"]] - frame[["X1", "X2", "Y"]].mean() for frame in frames]
    gap = (frames[0].cov() - frames[1].cov()).to_numpy()
    assert ci.CausalDantzig().fit(frames, "Y").coef_ == pytest.approx(
        np.linalg.solve(gap[:2, :2], gap[:2, 2])
    )


def test_only_a_coefficient_that_no_environment_reaches_is_unidentified():
    sem = ci.SEM({"X1": "Normal(0, 1)", "X2": "Normal(0, 1)", "Y": "X1 + X2 + Normal(0, 1)"})
    dantzig = ci.CausalDantzig().fit_moments(ci.population([sem, sem.scale(X1=2)]), "Y")
    assert dantzig.conf_int_.to_numpy() == pytest.approx(np.array([[1, 1], [-np.inf, np.inf]]))
    assert "Not identified" in str(dantzig.summary())


def test_an_intervention_on_the_target_is_rejected():
    environments = [SEM, SEM.scale(X1=2, X2=3), SEM.scale(Y=3, X2=2), SEM.scale(X1=3)]
    assert ci.CausalDantzig().fit_moments(ci.population(environments), "Y").model_rejected_
    assert (
        ci.CausalDantzig()
        .fit(ci.sample(environments, 3000, 0), "Y", environments="environment")
        .model_rejected_
    )


def test_intervals_cover_under_skewed_noise():
    rng = np.random.default_rng(7)
    fits = [
        ci.CausalDantzig(alpha=0.1).fit_table(confounded(rng, 5, 1000, "exponential", 1.5))
        for _ in range(150)
    ]
    assert np.mean([abs(fit.coef_ - CAUSAL) < 1.645 * fit.stderr_ for fit in fits]) == pytest.approx(
        0.9, abs=0.05
    )
    assert np.mean([fit.model_rejected_ for fit in fits]) < 0.04


def test_gaussian_moments_give_the_intervals_of_the_rows():
    table = confounded(np.random.default_rng(0), 3, 20_000, "normal", 1)
    from_moments = ci.CausalDantzig().fit_moments(table.moments, table.target)
    assert from_moments.stderr_ == pytest.approx(ci.CausalDantzig().fit_table(table).stderr_, rel=0.05)


def test_environments_that_differ_only_by_chance_identify_nothing():
    rng = np.random.default_rng(0)
    fits = [ci.CausalDantzig().fit_table(confounded(rng, 20, 200, "exponential", 0)) for _ in range(20)]
    assert np.mean([np.isinf(fit.stderr_) for fit in fits]) > 0.9

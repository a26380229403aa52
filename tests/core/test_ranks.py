"""The Cox and proportional-odds fits, against statsmodels."""

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.families.links import CLogLog
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel

from causalinv.core.ranks.cox import Cox
from causalinv.core.ranks.ordinal import ProportionalOdds

ROWS = 300


def draw(strata):
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(ROWS, 3)), np.sort(rng.integers(strata, size=ROWS))
    return rng, X, codes, X @ [1.0, -0.5, 0] + 0.7 * codes


def errors(fit):
    return np.sqrt(np.diag(np.linalg.inv(fit.information(3))))


@pytest.mark.parametrize("strata", [1, 3])
@pytest.mark.parametrize("digits", [2, 9])
def test_cox_matches_phreg_with_and_without_ties(strata, digits):
    rng, X, codes, linear = draw(strata)
    times, events = np.round(8 * rng.exponential(np.exp(-linear)), digits), rng.random(ROWS) < 0.7
    model = Cox(times, events, codes, np.ones(ROWS))
    fit, theirs = model.fit(X.T), PHReg(times, X, events, strata=codes, ties="efron").fit()
    assert fit.parameters == pytest.approx(theirs.params, abs=1e-5)
    assert errors(fit) == pytest.approx(theirs.bse, rel=1e-5)
    assert -fit.loss == pytest.approx(theirs.llf)
    parts = model.information_by_stratum(X.T, fit, np.searchsorted(codes, np.arange(strata + 1)))
    first = PHReg(times[codes == 0], X[codes == 0], events[codes == 0], ties="efron")
    assert parts[0] == pytest.approx(-first.hessian(fit.parameters))


def test_many_ties_get_the_exact_likelihood_of_grouped_times():
    rng, X, codes, linear = draw(1)
    times = np.minimum(np.ceil(3 * rng.exponential(np.exp(-linear))), 4)
    events = (rng.random(ROWS) < 0.7) | (times == 4)
    fit = Cox(times, events, codes, np.ones(ROWS)).fit(X.T)
    # One binary outcome for each row and period. The last period, which nobody outlives, says nothing.
    rows, periods = np.nonzero(times[:, None] > np.arange(3))
    outcomes, design = events[rows] & (times[rows] == periods + 1), np.c_[X[rows], np.eye(3)[periods]]
    theirs = GLM(outcomes, design, family=Binomial(CLogLog())).fit(method="newton")
    assert fit.parameters == pytest.approx(theirs.params[:3], abs=1e-5)
    assert errors(fit) == pytest.approx(theirs.bse[:3], rel=1e-4)


def test_no_events_leave_the_slopes_undetermined():
    _, X, codes, _ = draw(1)
    model = Cox(X[:, 0], codes > 0, codes, np.ones(ROWS))
    assert model.errors(X.T, model.fit(X.T)).min() > 100


@pytest.mark.parametrize("strata", [1, 3])
def test_proportional_odds_matches_ordered_model(strata):
    rng, X, codes, linear = draw(strata)
    grades = np.digitize(linear + rng.logistic(size=ROWS), [-1, 0, 0.5, 2])
    fit = ProportionalOdds(grades, codes, np.ones(ROWS)).fit(X.T)
    design = np.column_stack([X, codes[:, None] == np.arange(1, strata)])
    theirs = OrderedModel(grades, design, distr="logit").fit(method="newton", disp=False)
    assert fit.parameters[:3] == pytest.approx(theirs.params[:3], abs=1e-5)
    assert errors(fit) == pytest.approx(theirs.bse[:3], rel=1e-4)
    assert -fit.loss == pytest.approx(theirs.llf)


@pytest.mark.parametrize("kind", ["cox", "ordinal"])
def test_a_rows_score_tells_how_its_weight_moves_the_slopes(kind):
    rng, X, codes, linear = draw(3)
    target, events = np.digitize(linear + rng.logistic(size=ROWS), [-1, 0, 2]) * 1.0, rng.random(ROWS) < 0.7

    def model(weights):
        return (
            Cox(target, events, codes, weights) if kind == "cox" else ProportionalOdds(target, codes, weights)
        )

    weights = rng.uniform(0.5, 2, ROWS)
    fit = model(weights).fit(X.T)
    influences = np.linalg.solve(fit.information(3), model(weights).row_scores(X.T, fit))
    for row in range(0, ROWS, 37):
        moved = model(weights + 1e-3 * (np.arange(ROWS) == row)).fit(X.T)
        assert (moved.parameters - fit.parameters)[:3] / 1e-3 == pytest.approx(influences[:, row], abs=2e-5)


def test_a_column_that_orders_the_rows_or_is_repeated_still_gets_a_fit():
    x, strata, ones = np.linspace(-1.7, 1.7, ROWS), np.zeros(ROWS, dtype=int), np.ones(ROWS)
    for model in (Cox(-x, ones > 0, strata, ones), ProportionalOdds(np.round(x), strata, ones)):
        fit = model.fit(np.array([x, x]))
        assert fit.parameters[:2].sum() > 20
        assert np.isfinite(fit.residuals).all()

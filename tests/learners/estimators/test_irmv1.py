import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import causalinv as ci
from causalinv.data import as_table
from causalinv.learners.solvers.irmv1_minibatch import Minibatches
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks
from theory_checks.experiments.unit_tests import shuffled_errors


@pytest.fixture(scope="module")
def data():
    """The chain of section 3.5.1, with a standardised target."""
    generator, sites = np.random.default_rng(0), np.repeat(range(3), 1000)
    scale = np.array([0.3, 1.5, 3])[sites]
    cause = scale * generator.normal(size=3000)
    y = cause + scale * generator.normal(size=3000)
    return (
        np.column_stack([cause, y + generator.normal(size=3000)]) / y.std(),
        (y - y.mean()) / y.std(),
        sites,
    )


def fit(data, *arguments, **options):
    return ci.IRMv1(*arguments, **options).fit(*data[:2], environments=data[2])


def site_means(values, sites):
    return np.array([values[sites == site].mean(axis=0) for site in range(3)])


def test_no_penalty_is_erm(data):
    assert fit(data, 0).coef_ == pytest.approx(ci.ERM().fit(*data[:2]).coef_)


def test_the_scalar_form_minimises_its_objective(data):
    X, y, sites = data

    def objective(weights):
        f = X @ weights[:2] + weights[2]
        return np.mean(site_means((f - y) ** 2, sites) + 30 * site_means(2 * f * (f - y), sites) ** 2)

    irm = fit(data, 30)
    assert [*irm.coef_, irm.intercept_] == pytest.approx(minimize(objective, [0.2, 0.8, 0]).x, abs=1e-4)


def test_the_matrix_form_matches_a_search_over_all_of_phi(data):
    X, y, sites = data
    design = np.column_stack([X, np.ones(len(X))])

    def objective(phi):
        features = design @ phi.reshape(3, 3)
        errors = features.sum(axis=1) - y
        gradients = site_means(2 * features * errors[:, None], sites)
        return np.mean(site_means(errors**2, sites) + 30 * np.sum(gradients**2, axis=1))

    phi, irm = minimize(objective, np.eye(3).ravel() / 2).x.reshape(3, 3), fit(data, 30, "matrix")
    assert [*irm.coef_, irm.intercept_] == pytest.approx(phi.sum(axis=1), abs=1e-3)


@pytest.mark.parametrize("cuts", [[0], [-0.3, 0.3]])
def test_the_classifier_is_a_minimum_of_its_objective(data, cuts):
    X, y, sites = data
    classes, design = np.digitize(y, cuts), np.column_stack([X, np.ones(len(X))])
    truth = np.eye(len(cuts) + 1)[classes]

    def objective(weights):
        logits = np.column_stack([np.zeros(len(X)), design @ weights.reshape(3, -1)])
        chances = softmax(logits, axis=1)
        slopes = site_means(np.sum(logits * (chances - truth), axis=1), sites)
        return -np.log(np.sum(chances * truth, axis=1)).mean() + 10 * np.mean(slopes**2)

    terms = ci.IRMv1Classifier(10).fit(X, classes, environments=sites).result_.terms
    found = (terms if len(cuts) == 1 else terms[1:] - terms[0]).T.ravel()
    assert objective(found) == pytest.approx(minimize(objective, found).fun, abs=1e-8)


def test_duplicating_rows_and_changing_units_change_nothing(data):
    X, y, sites = data
    twice = fit((np.tile(X, (2, 1)) * [1e3, -1], 7 * np.tile(y, 2) + 1, -np.tile(sites, 2)))
    assert twice.coef_ * [1e3, -1] / 7 == pytest.approx(fit(data).coef_, abs=1e-6)


def test_held_out_invariance_finds_the_cause_where_held_out_risk_does_not(data):
    irm = fit(data)
    assert irm.coef_ == pytest.approx([1, 0], abs=0.25)
    assert irm.penalty_ == irm.path_penalties_[irm.held_out_scores_.argmin()]
    assert irm.path_coefs_[3] == pytest.approx(fit(data, irm.path_penalties_[3]).coef_)
    assert fit(data, criterion="risk").coef_[1] > 0.5


def test_held_out_risks_come_from_a_fit_without_that_environment(data):
    X, y, sites = data
    erm = ci.ERM().fit(X[sites < 2], y[sites < 2])
    expected = np.mean((erm.predict(X) - y)[sites == 2] ** 2)
    assert fit(data, [0, 10], criterion="risk", held_out=[2]).held_out_scores_[0] == pytest.approx(expected)


def test_two_environments_cannot_choose_and_say_so():
    irm = ci.IRMv1().fit_moments(ci.example("example-2.1").population(), "Y")
    assert irm.held_out_scores_ is None
    assert "takes three" in irm.result_.notes[0]
    assert irm.coef_ == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize("classify", [False, True])
def test_the_minibatch_penalty_and_its_gradient_are_unbiased(data, classify):
    X, y, sites = data
    risks = CrossEntropyRisks(as_table(X, y > 0, sites)) if classify else SquaredRisks(as_table(X, y, sites))

    def penalty(weights):
        return risks.shares @ (risks.evaluate(weights)[1] @ weights) ** 2

    weights, batches = np.array([0.1, 0.9, -0.3]), Minibatches(risks, 8, 0)
    draws = np.array([np.hstack(batches.estimate(weights, np.ones((1, 1, 1)))[:2]) for _ in range(3000)])
    gradient = [(penalty(weights + step) - penalty(weights - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    errors = draws.mean(axis=0) - [penalty(weights), *gradient]
    assert np.all(np.abs(errors) < 4 * draws.std(axis=0) / np.sqrt(len(draws)))


def test_minibatches_reach_the_full_batch_solution(data):
    assert fit(data, 30, batch_size=256).coef_ == pytest.approx(fit(data, 30).coef_, abs=0.05)


def test_more_columns_than_rows_interpolates():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(12, 30)), generator.normal(size=12)
    assert fit((X, y, np.arange(12) % 3)).predict(X) == pytest.approx(y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": -1}, "penalty must be"),
        ({"penalty": "best"}, "penalty must be"),
        ({"penalty": []}, "empty"),
        ({"form": "vector"}, "Unknown form"),
        ({"criterion": "r2"}, "Unknown criterion"),
        ({"held_out": [7]}, "Unknown environment"),
        ({"held_out": [0, 1]}, "leave at least two"),
        ({"batch_size": 0}, "batch_size must be"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ci.InputError, match=message):
        fit(data, **options)


def test_the_classifier_leaves_spurious_features_that_separate_the_classes():
    runs = shuffled_errors(["3s"], ["ERM", "IRMv1"], rows=3000, environments=[7], runs=3, n_jobs=1)
    errors = runs.groupby("method")["error"].median()
    assert errors["IRMv1"] < 0.05 < 0.3 < errors["ERM"]

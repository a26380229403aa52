import numpy as np
import pytest

from causalinv import InputError, Moments
from causalinv.learners.penalties import QuadraticRisks, d_dist, d_lin, irmv1_penalty

PHI, W = np.array([[1.0, -2, 0.5], [0, 1, 3]]), np.array([0.3, -1.2])


@pytest.fixture
def environments():
    return np.random.default_rng(0).normal(1, [[[1]], [[3]]], size=(2, 50, 4))


@pytest.fixture
def moments(environments):
    return Moments.from_rows(np.vstack(environments), np.repeat([0, 1], 50), ["a", "b", "c", "y"], ["p", "q"])


@pytest.fixture
def risks(moments):
    return QuadraticRisks.from_moments(moments, "y")


def test_the_penalties_match_their_definitions_on_rows(environments, risks):
    for e, rows in enumerate(environments):
        features, y = rows[:, :3] @ PHI.T, rows[:, 3]
        residuals = features @ W - y
        ridged = np.linalg.solve(features.T @ features + 50 * 0.5 * np.eye(2), features.T @ y)
        assert risks.values(W @ PHI)[e] == pytest.approx(np.mean(residuals**2))
        assert d_dist(risks, PHI, W)[e] == pytest.approx(np.sum((W - np.linalg.lstsq(features, y)[0]) ** 2))
        assert d_dist(risks, PHI, W, ridge=0.5)[e] == pytest.approx(np.sum((W - ridged) ** 2))
        assert d_lin(risks, PHI, W)[e] == pytest.approx(np.sum((residuals @ features / 50) ** 2))
        assert irmv1_penalty(risks, W @ PHI)[e] == pytest.approx(np.mean(2 * residuals * (features @ W)) ** 2)


def test_an_intercept_is_a_last_constant_predictor(environments, moments):
    risks = QuadraticRisks.from_moments(moments, "y", ["c", "a"], intercept=True)
    errors = 2 * environments[..., 2] - environments[..., 0] + 5 - environments[..., 3]
    assert risks.predictors == ("c", "a", "1")
    assert risks.values([2, -1, 5]) == pytest.approx(np.mean(errors**2, axis=1))


def test_batches_give_what_single_calls_do(risks):
    batch = np.random.default_rng(1).normal(size=(4, 5, 2, 3))
    for penalty in (d_dist, d_lin):
        assert penalty(risks, batch, W)[3, 2] == pytest.approx(penalty(risks, batch[3, 2], W))


def test_d_dist_measures_to_the_nearest_of_many_best_classifiers(environments, risks):
    doubled = np.array([PHI[0], 2 * PHI[0]])
    best = np.linalg.lstsq(environments[0, :, :3] @ PHI[:1].T, environments[0, :, 3])[0][0]
    assert d_dist(risks, doubled, W)[0] == pytest.approx((W @ [1, 2] - best) ** 2 / 5)


def test_a_tiny_feature_still_has_its_pole(risks):
    near, nearer = (d_dist(risks, PHI * [[1], [size]], W) for size in (1e-9, 1e-12))
    assert nearer == pytest.approx(1e6 * near, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda risks: d_lin(risks, np.eye(2), W), "phi needs 3 entries"),
        (lambda risks: d_lin(risks, PHI, [1, 2, 3]), "w needs 2 entries"),
        (lambda risks: irmv1_penalty(risks, [1, np.nan, 0]), "missing or infinite"),
        (lambda risks: d_dist(risks, PHI, W, ridge=-1), "ridge must be"),
        (lambda risks: QuadraticRisks(np.eye(2), [1, 2], 3), "need shapes"),
    ],
)
def test_bad_arguments_are_named(risks, call, message):
    with pytest.raises(InputError, match=message):
        call(risks)

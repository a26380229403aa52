import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import approx_fprime, minimize

from causalinv.core.hansen import hansen_j
from causalinv.core.least_squares import least_squares, partial_out
from causalinv.core.logistic import ClassRows, LogisticRisks, SoftmaxRisks
from causalinv.core.whitening import whitening_basis


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_least_squares_and_elimination_match_a_fit_to_collinear_rows(random):
    x, y = random.normal(size=(50, 3)) @ random.normal(size=(3, 4)), random.normal(size=50)
    expected = np.linalg.lstsq(x, y)[0]
    assert least_squares(x.T @ x, x.T @ y) == pytest.approx(expected)
    both = np.column_stack([x, y])
    left, rank = partial_out(both.T @ both, 4, 1e-9)
    assert (left.item(), rank) == pytest.approx((np.sum((y - x @ expected) ** 2), 3))


def test_whitening_drops_or_keeps_the_directions_without_variance(random):
    x = random.normal(size=(50, 2)) @ [[1e6, 0, 0, 1], [0, 1e-6, 0, 1]]
    thin, square = whitening_basis(x.T @ x), whitening_basis(x.T @ x, square=True)
    assert thin.T @ x.T @ x @ thin == pytest.approx(np.eye(2))
    assert np.linalg.eigvalsh(square.T @ x.T @ x @ square) == pytest.approx([0, 0, 1, 1])
    assert np.linalg.det(square) != 0


def test_hansens_j_is_the_minimum_that_an_optimiser_finds(random):
    scores, slopes, roots = (random.normal(size=(3, 4, *more)) for more in ((), (2,), (9,)))

    def form(step):
        misses = scores - slopes @ step
        return np.vdot(misses, np.linalg.solve(roots @ roots.mT, misses[..., None]))

    assert hansen_j(scores, slopes, roots @ roots.mT) == pytest.approx(minimize(form, np.zeros(2)).fun)


def test_logistic_risks_have_statsmodels_likelihood_and_fit(random):
    x, y = random.normal(size=(200, 3)), random.integers(2, size=200)
    risks, peer = LogisticRisks([x], [y]), sm.Logit(y, x).fit(disp=False)
    v, converged = risks.descend(np.ones(1), np.zeros(3))
    assert converged and v == pytest.approx(peer.params)
    assert risks.values(v) == pytest.approx([-peer.llf / 200])
    assert np.linalg.inv(200 * risks.hessians(v)[0]) == pytest.approx(peer.cov_params())


@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_derivatives_match_finite_differences_in_batches(random, classes):
    shares = random.dirichlet(np.ones(classes), size=30).T
    risks = SoftmaxRisks([ClassRows(random.normal(size=(30, 3)), shares, np.full(30, 1 / 30))] * 2, ridge=0.1)
    batch = random.normal(size=(2, 3, risks.dimension))
    v = batch[1, 2]
    assert risks.gradients(batch)[1, 2] == pytest.approx(approx_fprime(v, risks.values), abs=1e-6)
    slopes = approx_fprime(v, lambda at: risks.gradients(at)[0])
    assert risks.hessians(batch)[1, 2, 0] == pytest.approx(slopes, abs=1e-6)
    assert risks.hessian(v, np.array([1.0, 2.0])) == pytest.approx(3 * slopes, abs=1e-5)

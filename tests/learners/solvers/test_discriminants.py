import numpy as np
import pytest

from causalinv.data import as_table
from causalinv.learners.solvers.discriminants import hidden_change
from causalinv.learners.table_risks import CrossEntropyRisks

SITES = np.repeat(np.arange(3), 3000)


def change_in(x, y):
    risks = CrossEntropyRisks(as_table(x[:, None], y, SITES))
    return hidden_change(risks, risks.minimise(), seen_from=30)


@pytest.mark.parametrize(("slopes", "expected"), [((4, 5, 6), 0.4), ((5, 5, 5), 0), ((0.5, 1, 2), 0)])
def test_a_change_is_reported_only_where_a_logistic_fit_would_miss_it(slopes, expected):
    rng = np.random.default_rng(0)
    y = rng.random(len(SITES)) < 0.5
    effect = np.array(slopes)[SITES] * (y - 0.5) + rng.normal(size=len(y))
    assert change_in(effect, y) == pytest.approx(expected, abs=0.1)


def test_a_strong_cause_raises_no_doubt():
    rng = np.random.default_rng(0)
    cause = np.array([0.7, 1, 2])[SITES] * rng.normal(size=len(SITES))
    assert change_in(cause, 5 * cause + rng.logistic(size=len(cause)) > 0) == 0

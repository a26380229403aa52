import numpy as np
import pytest
from scipy import stats

from causalinv.icp.linear.f_distribution import f_tail, new_memo, tail_bracket

DEGREES = [(1, 2.5), (1, 700.3), (2, 30), (7, 3), (48, 2900), (999, 1999), (10**6, 10**7), (3, 10**9)]
TAILS = [0.999, 0.6, 0.4, 0.05, 1e-4, 1e-14]


@pytest.mark.parametrize(("df1", "df2"), DEGREES)
def test_f_tail_equals_scipys(df1, df2):
    for statistic in 1 / stats.f.ppf(TAILS, df2, df1):
        expected = stats.f.sf(statistic, df1, df2)
        assert f_tail(statistic, float(df1), float(df2)) == pytest.approx(expected, rel=1e-10 + 1e-14 * df2)


@pytest.mark.parametrize("df", [1, 2, 5, 730, 5001])
def test_an_infinite_second_df_gives_chi_square(df):
    for tail in TAILS:
        assert f_tail(stats.chi2.isf(tail, df) / df, float(df), np.inf) == pytest.approx(tail, rel=1e-8)


@pytest.mark.parametrize(("df1", "df2"), DEGREES[:6])
def test_the_bracket_holds_the_tail_of_every_statistic_in_its_range(df1, df2):
    memo, df1, df2 = new_memo(), float(df1), float(df2)
    for least in np.exp(np.random.default_rng(0).normal(0, 4 / np.sqrt(df1), 100)):
        below, above = tail_bracket(memo, least, 1.1 * least, df1, df2)
        assert below <= stats.f.sf(1.1 * least, df1, df2) + 1e-12
        assert above >= stats.f.sf(least, df1, df2) - 1e-12

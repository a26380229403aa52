import numpy as np
import pytest

from causalinv.icp.linear.sums import LinearSums
from causalinv.icp.search.exhaustive import bits_of
from causalinv.icp.search.pruned.descent import descend
from tests.icp.search.tables import varied_table


@pytest.mark.parametrize("is_robust", [True, False])
def test_a_descent_mostly_finds_an_accepted_set_where_the_empty_one_fails(is_robust):
    found = []
    for seed in range(1, 40):
        table = varied_table(seed)
        sums, widths = LinearSums(table, is_robust=is_robust), list(map(len, table.variables.values()))
        owners, nothing = np.repeat(np.arange(len(widths)), widths), np.zeros(len(widths), dtype=bool)
        pvalues = sums.fit_sets(bits_of(np.arange(1 << len(widths)), len(widths))[:, owners]).pvalues
        if pvalues[0] < 0.05 < pvalues.max():
            reached, _ = descend(sums, owners, nothing, ~nothing, 0.05, 0.0, 100)
            found.append(sums.fit_sets(reached[None, owners]).pvalues[0] > 0.05)
    assert len(found) > 15
    assert np.mean(found) >= 0.85

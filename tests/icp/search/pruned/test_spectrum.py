import numpy as np
import pytest

from causalinv.icp.search.pruned.spectrum import top_eigenvalue_bound


@pytest.mark.parametrize("width", [1, 2, 30])
@pytest.mark.parametrize("spike", [1.0, 1.08, 5.0])
def test_the_bound_holds_where_one_eigenvalue_hides_just_above_the_rest(width, spike):
    # Multiplying entry by entry has the factors as its eigenvalues.
    factors = np.random.default_rng(1).uniform(-1, 1, (width, width))
    factors = np.triu(factors) + np.triu(factors, 1).T
    for place in range(width):
        planted = factors.copy()
        planted[place, place] = spike
        assert spike <= top_eigenvalue_bound(planted.__mul__, width) <= 1.0501 * spike

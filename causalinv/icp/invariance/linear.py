"""The `robust` and `classic` tests of least-squares residuals. Their arithmetic is in `icp.linear`."""

from collections.abc import Sequence

from causalinv._support.arrays import Bools
from causalinv.core.table import Table
from causalinv.icp.fits import SetFit, SetFits, membership
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.linear.sums import LinearSums


class LinearTest(InvarianceTest):
    """Test that one linear model holds in every environment.

    ``classic`` is Method II of Peters, Bühlmann and Meinshausen (2016): each environment's residuals against
    the rest's, in mean and in variance. ``robust`` compares intercepts and slopes by the F test of Chow
    (1960) and variances by the test of Bartlett (1937), each widened for heavy tails as by Box (1953).
    """

    batch_size, workers, has_slopes = 4096, None, True
    sums: LinearSums

    def __init__(self, table: Table, name: str) -> None:
        super().__init__(table, name)
        self.sums = LinearSums(table, is_robust=name == "robust")

    @property
    def description(self) -> str:
        return f"the {self.name} test on a linear model"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        return self.many([columns])[0]

    def many(self, sets: Sequence[Sequence[int]]) -> list[SetFit]:
        fits = self.fit_sets(membership(sets, len(self.sums.units)))
        return [
            SetFit(float(pvalue), float(risk), coef[list(columns)], stderr[list(columns)])
            for columns, pvalue, risk, coef, stderr in zip(sets, *fits, strict=True)
        ]

    def fit_sets(self, members: Bools) -> SetFits:
        return self.sums.fit_sets(members)

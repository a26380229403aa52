"""Empirical risk minimisation."""

from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import TableRisks


def solve_erm(risks: TableRisks) -> LinearFit:
    """Minimise the risk over all rows."""
    return risks.fit("ERM", risks.minimise())

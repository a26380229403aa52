"""Empirical risk minimisation."""

from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.risks import Risks


def solve_erm(risks: Risks) -> LinearFit:
    """Minimise the risk over all rows."""
    return risks.fit("ERM", risks.minimise())

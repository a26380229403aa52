"""The search for the invariant representation of the highest rank."""

from causalinv.learners.solvers.irm.solve import solve_irm

__all__ = ["solve_irm"]

"""The `robust` and `classic` tests of a linear model, compiled so that a set costs the same at any size."""

from causalinv.icp.linear.test import LinearTest

__all__ = ["LinearTest"]

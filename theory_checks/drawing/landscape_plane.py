"""The penalties and the IRMv1 objective of Example 2.1, over all linear predictors."""

from theory_checks.drawing import Drawing
from theory_checks.landscapes.landscape import plane_landscape


def draw() -> Drawing:
    """The plane of the two weights, at β = 10 and 20."""
    return plane_landscape("example-2.1").draw()

"""The penalties and the IRMv1 objective of Example 2.1, from least squares to the causal predictor."""

from theory_checks.drawing import Drawing
from theory_checks.landscapes.landscape import line_landscape


def draw() -> Drawing:
    """The line that a fit must travel, at β = 10 and 20."""
    return line_landscape("example-2.1").draw()

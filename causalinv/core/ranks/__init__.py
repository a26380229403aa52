"""Regressions that use only the order of the target's values: for survival times and for graded labels."""

"""The thesis's experiments, as functions that return their numbers."""

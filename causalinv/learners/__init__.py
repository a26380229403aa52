"""Linear predictors that learn from environments, and their comparison."""

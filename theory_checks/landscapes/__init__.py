"""The invariance penalties and the IRMv1 objective, along a line or over a plane."""

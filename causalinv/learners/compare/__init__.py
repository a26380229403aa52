"""Several methods side by side, measured in environments that they were not fitted on."""

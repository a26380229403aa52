"""What to make of a result: why a model is rejected."""

from causalinv.icp.diagnosis.explanation import Diagnosis, as_discovery, diagnose

__all__ = ["Diagnosis", "as_discovery", "diagnose"]

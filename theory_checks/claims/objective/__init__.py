"""Sections 3.1 and 3.2: what invariance is, and the way from it to IRMv1."""

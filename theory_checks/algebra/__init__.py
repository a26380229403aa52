"""Exact and numerical algebra that the checks share. Nothing here knows about causality."""

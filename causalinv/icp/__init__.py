"""Invariant causal prediction: tests of invariance, searches over sets, and what to make of the result."""

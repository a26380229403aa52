"""Least squares and its two tests on any subset of the columns, compiled so that a set costs little."""

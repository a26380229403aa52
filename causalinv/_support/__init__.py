"""Errors, array types, checks of options, threads and compiling."""

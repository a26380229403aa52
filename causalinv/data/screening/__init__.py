"""Rows and columns that must not be taken as they are, whatever they came from."""

"""Moments, the Table that every method fits, and the numerical routines that the methods share."""

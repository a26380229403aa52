"""The tests of one set's invariance, other than the compiled linear ones, and the choice among them all."""

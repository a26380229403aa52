"""The tests of one set's invariance, their base class, and the choice among them."""

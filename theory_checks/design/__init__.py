"""Which further environments would let the theory find the causes, and how many rows they need."""

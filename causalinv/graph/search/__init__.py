"""From the scores of parent sets to the probabilities of edges."""

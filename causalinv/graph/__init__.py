"""A posterior over causal graphs, from the Moments of several environments. See docs/graph.md."""

"""The equations of a learned graph, in the data's own units."""

"""One equation: its text, its tree, its noise terms and its values."""

"""Each method as a pure function from a Table to a LinearFit. Nothing here imports scikit-learn."""

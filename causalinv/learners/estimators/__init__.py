"""The scikit-learn estimators: one method a file, each a thin face on its solver."""

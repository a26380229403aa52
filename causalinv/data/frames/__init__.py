"""Data that are already in Python: arrays, and pandas, polars, Arrow and Dask frames."""

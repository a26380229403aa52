"""CSV, TSV, Excel and Parquet files, and saved Moments, to a Table."""

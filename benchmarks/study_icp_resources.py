"""What ICP's first run spends on compiling, and the peak memory of a search over 24 predictors."""

import os
import tempfile
from pathlib import Path

from benchmarks.problems import sparse_problem
from benchmarks.study_large_file import measure

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"], path = folder, Path(folder, "data.csv")
        discover = ["-m", "causalinv", "discover", path, "--target", "y", "--environment", "site", "--test"]
        for name, predictors, test in [
            ("first run", 10, "robust"),
            ("second run", 10, "robust"),
            ("first sweep", 12, "robust"),
            ("24 predictors", 24, "classic"),
            ("24 predictors", 24, "robust"),
        ]:
            X, y, site, _ = sparse_problem(predictors, 1000, 507)
            X.assign(y=y, site=site).to_csv(path, index=False)
            print(f"{name:14} {test:8} {measure(*discover, test)}", flush=True)

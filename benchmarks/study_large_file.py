"""Time and peak memory of ``causalinv discover`` on CSV files of up to 10,000,000 rows × 20 columns.

Run as ``python -m benchmarks.study_large_file [ROWS]``. The largest file takes 2 GB of the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench_files import write_csv


def measure(*arguments: object) -> str:
    """Run a new interpreter, and describe its wall time, CPU time and peak resident memory."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{wall:7.1f} s wall {cpu:7.1f} s CPU {megabytes:7,.0f} MB"


def main(largest: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        discover = ["-m", "causalinv", "discover", path, "--target", "y", "--environment", "site", "--test"]
        jobs = {
            "pandas.read_csv": ["-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path],
            "discover, classic": [*discover, "classic"],
            "discover, robust": [*discover, "robust"],
        }
        # A first run fills the cache of compiled code.
        write_csv(path, 3000, 20)
        for job in jobs.values():
            measure(*job)
        for rows in (largest // 10, largest // 2, largest):
            write_csv(path, rows, 20)
            for name, job in jobs.items():
                print(f"{rows:>11,} rows  {name:18} {measure(*job)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)

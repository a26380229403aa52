"""The command line from a cold start, and Dask frames on a local cluster of two processes."""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import dask.dataframe as dd
import numpy as np
from distributed import Client

import causalinv as ci
from benchmarks.bench_files import draw, write_csv
from benchmarks.timing import Race, python, within

ERM_SCRIPT = """
import sys, pandas, sklearn.linear_model
frame = pandas.read_csv(sys.argv[1])
print(sklearn.linear_model.LinearRegression().fit(frame.drop(columns=["y", "site"]), frame["y"]).coef_)
"""


def command(*arguments):
    return python("-m", "causalinv", *arguments)


def command_races(folder):
    yield within(0.3, "`--help`, cold start", "", command("--help"))
    for rows in (3000, 150_000, 1_500_000):
        path, size = write_csv(folder / "table.csv", rows, 12), f"{rows:,} × 10"
        data = path, "--target", "y", "--environment", "site"
        script = python("-c", ERM_SCRIPT, path)
        ours = command("fit", *data, "--method", "erm")
        yield Race("`fit --method erm`, cold start", size, ours, "a scikit-learn script", script)
        floor = python("-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path)
        yield Race("`discover`, cold start", size, command("discover", *data), "read_csv", floor, aim=0.5)


def products(part):
    values = part.drop(columns="site").to_numpy()
    return np.atleast_3d(values.T @ values).T


def products_by_site(part):
    """The least that any method must do, since it needs each environment's products apart."""
    return np.concatenate([products(own) for _, own in part.groupby("site")])


def dask_races():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"):
        for rows in (30_000, 500_000, 5_000_000):
            part = partial(draw, rows // 10, 14, 3)
            frame = dd.from_map(part, range(10)).persist()
            floors = {"X'X on Dask": products}
            if rows == 5_000_000:
                floors["X'X by environment on Dask"] = products_by_site
            for (name, summarise), test in product(floors.items(), ("classic", "robust")):
                floor = frame.map_partitions(summarise, meta=np.empty((0, 0, 0))).compute
                ours = partial(ci.ICP(test=test).fit, frame, "y", environments="site")
                yield Race(f"ICP on Dask, {test}", f"{rows:,} × 12", ours, name, floor, aim=0.5)


def races():
    with tempfile.TemporaryDirectory() as folder:
        yield from command_races(Path(folder))
    yield from dask_races()

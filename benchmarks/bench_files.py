"""Files and frames to Moments, beside what merely reading or summarising them costs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import Race, python
from causalinv import read_table
from causalinv.data import as_table

_BATCH = 100_000


def draw(rows: int, columns: int, environments: int = 3, seed: int = 0) -> pd.DataFrame:
    """Columns x0, x1, …, y and site. y is caused by x0 and x1, which the sites rescale, and causes x2."""
    rng = np.random.default_rng(seed)
    site = rng.integers(environments, size=rows)
    X = rng.normal(size=(rows, columns - 2))
    X[:, :3] *= 1 + site[:, None] % 3
    y = X[:, 0] + X[:, 1] + rng.normal(size=rows)
    X[:, 2] += y
    labels = np.array([f"site {number}" for number in range(environments)])
    return pd.DataFrame(X).add_prefix("x").assign(y=y).round(6).assign(site=labels[site])


def write_csv(path: Path, rows: int, columns: int, environments: int = 3) -> Path:
    """Write `draw`'s table a batch at a time."""
    with path.open("wb") as stream:
        for start in range(0, rows, _BATCH):
            batch = draw(min(_BATCH, rows - start), columns, environments, seed=start)
            if not start:
                stream.write(f"{','.join(batch.columns)}\n".encode())
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.Table.from_pandas(batch), stream, options)
    return path


def covariances(X: np.ndarray, y: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    return [np.cov(X[codes == code].T, y[codes == code]) for code in range(codes.max() + 1)]


def grouped_covariances(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.groupby("site").cov()


def read(path: Path) -> object:
    return read_table(path, target="y", environment="site")


def frame_races() -> Iterator[Race]:
    for rows, columns, environments in [
        (3000, 14, 3),
        (100_000, 52, 3),
        (1_000_000, 52, 3),
        (100_000, 14, 300),
    ]:
        frame = draw(rows, columns, environments)
        size = f"{rows:,} × {columns - 2}, {environments} environments"
        arrays = frame.iloc[:, :-2].to_numpy().copy(), frame["y"].to_numpy(), pd.factorize(frame["site"])[0]
        floor = partial(covariances, *arrays)
        yield Race(
            "Check and summarise arrays", size, partial(as_table, *arrays), "numpy.cov", floor, aim=0.5
        )
        ours, floor = partial(as_table, frame, "y", "site"), partial(grouped_covariances, frame)
        yield Race("Check and summarise a frame", size, ours, "groupby.cov", floor, aim=0.5)


def file_races(folder: Path) -> Iterator[Race]:
    sizes = [(3000, 14, 3), (150_000, 20, 3), (1_500_000, 20, 3), (15_000, 200, 3), (150_000, 20, 300)]
    for rows, columns, environments in sizes:
        path = write_csv(folder / "table.csv", rows, columns, environments)
        size = f"{rows:,} × {columns}, {environments} environments"
        floor = partial(pd.read_csv, path)
        yield Race("CSV to Moments", size, partial(read, path), "pandas.read_csv", floor, aim=0.5)
    for rows in (150_000, 1_500_000):
        draw(rows, 20).to_parquet(path := folder / "table.parquet")
        floor = partial(pd.read_parquet, path)
        yield Race(
            "Parquet to Moments", f"{rows:,} × 20", partial(read, path), "read_parquet", floor, aim=0.5
        )
    draw(5000, 14).to_excel(path := folder / "table.xlsx", index=False)
    yield Race(
        "xlsx to Moments",
        "5,000 × 14",
        partial(read, path),
        "read_excel",
        partial(pd.read_excel, path, engine="openpyxl"),
    )

    path = write_csv(folder / "table.csv", 3000, 14)
    ours = python(
        "-c", f"import causalinv as ci; ci.read_table({str(path)!r}, target='y', environment='site')"
    )
    floor_job = python("-c", f"import pandas; pandas.read_csv({str(path)!r})")
    yield Race("CSV to Moments, cold start", "3,000 × 14", ours, "pandas.read_csv", floor_job, aim=1.0)


def races() -> Iterator[Race]:
    yield from frame_races()
    with tempfile.TemporaryDirectory() as folder:
        yield from file_races(Path(folder))

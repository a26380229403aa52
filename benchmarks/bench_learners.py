"""The linear learners beside ivmodels, scikit-learn and SciPy, or else beside a floor."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from ivmodels.models.anchor_regression import AnchorRegression
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression

import causalinv as ci
from benchmarks.timing import Race, python, within


def shifted(rows: int, columns: int, environments: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Correlated predictors that each environment shifts and scales. The last is an effect of the target."""
    rng = np.random.default_rng(0)
    sites = rng.integers(environments, size=rows)
    X = rng.standard_normal((rows, columns))
    X *= rng.uniform(0.5, 2, (environments, columns))[sites]
    X += rng.normal(size=(environments, columns))[sites] + rng.normal(size=(rows, 1))
    y = X[:, :-1] @ rng.normal(size=columns - 1) / np.sqrt(columns) + rng.normal(size=rows)
    X[:, -1] += y
    return X, y, sites


def slsqp_minimax(X: np.ndarray, y: np.ndarray, sites: np.ndarray) -> object:
    """Robust regression as a SciPy user would pose it, with exact gradients from second moments."""
    joint = np.column_stack([np.ones(len(y)), X, y])
    seconds = np.array([part.T @ part / len(part) for part in (joint[sites == e] for e in np.unique(sites))])

    def slack(point: np.ndarray) -> np.ndarray:
        residual = np.append(point[:-1], -1)
        return point[-1] - seconds @ residual @ residual

    def slope(point: np.ndarray) -> np.ndarray:
        return np.column_stack([-2 * seconds[:, :-1] @ np.append(point[:-1], -1), np.ones(len(seconds))])

    last, constraint = np.eye(joint.shape[1])[-1], {"type": "ineq", "fun": slack, "jac": slope}
    return minimize(lambda point: (point[-1], last), last, jac=True, constraints=constraint, tol=1e-9)


def regressions(rows: int, columns: int, environments: int) -> Iterator[Race]:
    X, y, sites = shifted(rows, columns, environments)
    size, indicators = f"{rows:,} × {columns}, {environments} environments", np.eye(environments)[sites, 1:]

    def fit(learner: object) -> partial:
        return partial(learner.fit, X, y, environments=sites)

    peer = partial(AnchorRegression(gamma=5).fit, X, y, indicators)
    yield Race("Anchor regression", size, fit(ci.AnchorRegression(5)), "ivmodels", peer)
    if rows <= 100_000:
        yield Race("ERM", size, fit(ci.ERM()), "scikit-learn", partial(LinearRegression().fit, X, y))
        peer = partial(slsqp_minimax, X, y, sites)
        yield Race("Robust regression", size, fit(ci.RobustRegression()), "SciPy's SLSQP", peer)


def against_floors(rows: int, columns: int, environments: int) -> Iterator[Race]:
    X, y, sites = shifted(rows, columns, environments)
    size = f"{rows:,} × {columns}, {environments} environments"
    floor = partial(np.linalg.lstsq, X, y)
    for name in ("VREx", "CausalDantzig", "WassersteinRegression", "DomainAdaptation", "KLRegression"):
        ours = partial(getattr(ci, name)().fit, X, y, environments=sites)
        yield Race(name, size, ours, "floor: one least-squares fit", floor, aim=0.5)
    ours = partial(ci.WithinIDRegression().fit, X, y, environments=sites, ids=np.arange(rows) // 2)
    yield Race("WithinIDRegression, in pairs", size, ours, "floor: one least-squares fit", floor, aim=0.5)
    peer = partial(LogisticRegression(C=np.inf, tol=1e-8, solver="newton-cholesky").fit, X, y > 0)
    yield Race("ERMClassifier", size, partial(ci.ERMClassifier().fit, X, y > 0), "scikit-learn", peer)


def command() -> Iterator[Race]:
    X, y, sites = shifted(10_000, 10, 5)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        pd.DataFrame(X).add_prefix("x").assign(y=y, site=sites).to_csv(path, index=False)
        options = "--target", "y", "--environment", "site", "--method", "erm", "robust", "anchor"
        floor = python("-c", f"import pandas; pandas.read_csv({str(path)!r})")
        ours = python("-m", "causalinv", "fit", path, *options)
        yield Race(
            "causalinv fit, 3 methods",
            "10,000 × 10, 5 environments",
            ours,
            "floor: pandas.read_csv",
            floor,
            aim=0.5,
        )


def defaults() -> Iterator[Race]:
    for shape in [(6000, 1999, 3), (17_544, 4, 731)]:
        size = "{:,} × {:,}, {} environments".format(*shape)
        yield within(10, "Default comparison", size, partial(ci.compare, *shifted(*shape)))


def races() -> Iterator[Race]:
    for shape in [
        (1000, 10, 3),
        (100_000, 50, 20),
        (100_000, 10, 200),
        (20_000, 200, 5),
        (1_000_000, 50, 20),
    ]:
        yield from regressions(*shape)
    yield from against_floors(100_000, 50, 20)
    yield from command()
    yield from defaults()

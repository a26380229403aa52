import numpy as np
import pandas as pd
import pytest

from causalinv import read_table
from causalinv.data import building
from causalinv.data.files import arrow_files, delimited


@pytest.fixture(scope="session")
def make_study():
    """Build a table in which dose and drug cause Y, and Y causes marker."""

    def make(rows=120):
        rng = np.random.default_rng(0)
        site = np.repeat([0, 1, 2], rows // 3)
        dose, drug = rng.normal(size=rows) * (1 + site), rng.integers(3, size=rows)
        y = dose + drug + rng.normal(size=rows)
        columns = {
            "site": np.array(["NA", "None", "Zürich"])[site],
            "dose": dose,
            "drug": np.array(["aspirin", "none", "statin"])[drug],
            "income": rng.normal(3000, 900, rows).round(2),
            "smoker": rng.random(rows) < 0.4,
            "marker": y + site + rng.normal(size=rows),
            "Y": y,
        }
        return pd.DataFrame(columns).round(4)

    return make


@pytest.fixture
def study(make_study):
    return make_study()


@pytest.fixture(scope="session")
def assert_same():
    """Compare two tables' descriptions, Moments and rows."""

    def compare(found, expected):
        for name in ("variables", "levels", "has_target", "target_levels", "target_is_label"):
            assert getattr(found, name) == getattr(expected, name)
        assert found.moments.columns == expected.moments.columns
        assert found.moments.environments == expected.moments.environments
        for name in ("counts", "means", "covariances"):
            ours, theirs = getattr(found.moments, name), getattr(expected.moments, name)
            np.testing.assert_allclose(ours, theirs, rtol=1e-11, atol=1e-11)
        if found.has_rows and expected.has_rows:
            np.testing.assert_allclose(found.rows().values, expected.rows().values, rtol=1e-15)
            np.testing.assert_array_equal(found.rows().codes, expected.rows().codes)

    return compare


@pytest.fixture(params=["held", "streamed"])
def mode(request, monkeypatch):
    """Run a test on a file in one piece, and streamed in small pieces."""
    if request.param == "streamed":
        monkeypatch.setattr(delimited, "PIECE", 3000)
        monkeypatch.setattr(arrow_files, "BATCH_CELLS", 150)
        monkeypatch.setattr(building, "HELD_CELLS", 100)


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or a frame as a file."""

    def read(content, name="data.csv", **options):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **{"target": "Y", "environment": "site"} | options)

    return read

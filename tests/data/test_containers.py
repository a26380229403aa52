import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from causalinv import InputError, bin_environments
from causalinv.data import as_table, frame_table


def test_an_arrow_table_of_one_column_is_a_target(study):
    table = as_table(study[["dose"]], pa.table({"Y": study["Y"]}))
    np.testing.assert_array_equal(table.rows().values[:, -1], study["Y"])


@pytest.mark.parametrize("labels", [[1, 2], ["a", "b"]])
def test_a_masked_array_keeps_its_labels(study, labels):
    sites = np.ma.array(labels * 60)
    assert repr(as_table(study[["dose"]], study["Y"], sites).moments.environments) == repr(tuple(labels))
    sites[3] = np.ma.masked
    with pytest.raises(InputError, match="1 in the environment labels"):
        as_table(study[["dose"]], study["Y"], sites)


@pytest.mark.filterwarnings("error")
def test_lazy_frames_are_data_sets(study):
    lazy = pl.from_pandas(study[["dose", "Y"]]).lazy()
    assert frame_table({"a": lazy, "b": lazy}, "Y").moments.environments == ("a", "b")


def test_periods_are_cut_into_bins():
    months = pd.Series(pd.period_range("2024-01", periods=4, freq="M"))
    names = ["1: 2024-01-01 to 2024-02-01", "2: 2024-03-01 to 2024-04-01"]
    assert list(bin_environments(months, 2).cat.categories) == names

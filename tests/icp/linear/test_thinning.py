"""The sample that stands in for a huge table's rows, at sizes that are scaled down."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

import causalinv as ci
from causalinv.data import as_table, building, frame_table
from causalinv.data.files import arrow_files, delimited
from causalinv.data.frames import dask_frames, frame_sheet
from causalinv.icp.linear import thinning
from causalinv.icp.linear.sums import LinearSums

ROWS, SAMPLE = 24_000, 3000
NOISES = {
    "Gaussian": lambda rng: rng.normal(size=ROWS),
    "t(3)": lambda rng: rng.standard_t(3, ROWS),
    "three outliers": lambda rng: rng.normal(size=ROWS) + 40 * (rng.permutation(ROWS) < 3),
    "three values": lambda rng: rng.choice([-1.0, 0, 6], ROWS, p=[0.3, 0.69, 0.01]),
}


@pytest.fixture(autouse=True)
def scaled_down(monkeypatch):
    monkeypatch.setattr(thinning, "HELD_CELLS", 0)
    monkeypatch.setattr(thinning, "_SAMPLE", SAMPLE)


def study(noise, seed):
    rng, site = np.random.default_rng(seed), np.arange(ROWS) % 3
    x = rng.normal(size=ROWS) * (1 + site)
    y = x + NOISES[noise](rng)
    return pd.DataFrame({"x": x, "z": y + rng.normal(size=ROWS) * (1 + site), "y": y, "site": site})


@pytest.mark.parametrize("noise", NOISES)
def test_the_kurtosis_is_unbiased_and_the_level_holds(noise, monkeypatch):
    ratios, pvalues, cause = [], [], np.array([[True, False]])
    for seed in range(100):
        monkeypatch.setattr(thinning, "_SEED", 1000 + seed)
        x, z, y, site = study(noise, seed).to_numpy().T
        sums = LinearSums(as_table(np.column_stack([x, z]), y, site), is_robust=True)
        exact = kurtosis(y - np.polyfit(x, y, 1)[0] * x, fisher=False)
        ratios.append(sums.kurtoses(*sums.regress(cause)[1:3])[0] / exact)
        pvalues.append(sums.fit_sets(cause).pvalues[0])
    assert len(thinning.thinned(sums.table).rows().codes) < 1.5 * SAMPLE
    assert np.mean(ratios) == pytest.approx(1, abs=0.01)
    assert 0 < np.std(ratios) < np.sqrt(15 / 3 / SAMPLE)
    assert np.mean(np.array(pvalues) < 0.05) <= 0.11


def test_every_container_draws_the_same_rows(tmp_path, monkeypatch):
    frame = study("t(3)", 0).assign(site=np.arange(ROWS) % 4)
    frame.loc[::7, "z"] = np.nan
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.to_parquet(tmp_path / "data.parquet")
    monkeypatch.setattr(building, "HELD_CELLS", 0)
    monkeypatch.setattr(delimited, "PIECE", 500_000)
    monkeypatch.setattr(arrow_files, "BATCH_CELLS", 30_000)
    monkeypatch.setattr(dask_frames, "PIECE_CELLS", 0)
    monkeypatch.setattr(frame_sheet, "_FEWEST_ROWS", 7000)
    with dask.config.set(scheduler="synchronous"):
        expected, *others = (
            thinning.thinned(
                ci.read_table(source, target="y", environment="site", drop_missing=True).derive(
                    environments=[0, 2, 3]
                )
            ).rows()
            for source in (frame, *tmp_path.iterdir(), dd.from_pandas(frame, npartitions=3))
        )
    for rows in others:
        np.testing.assert_allclose(rows.values, expected.values, rtol=1e-12)
        np.testing.assert_allclose(rows.side["repeats"], expected.side["repeats"], rtol=1e-9)


@pytest.mark.parametrize("noise", NOISES)
def test_the_bounds_hold_for_the_sample_and_both_searches_agree(noise):
    rng = np.random.default_rng(1)
    frame = study(noise, 1).assign(**{name: rng.standard_t(5, ROWS) for name in "abcd"})
    sums = LinearSums(table := frame_table(frame, "y", "site"), is_robust=True)
    every = (np.arange(64)[:, None] >> np.arange(6) & 1).astype(bool)
    assert sums.kurtoses(*sums.regress(every)[1:3]).max() <= 3 + 2 * sums.most_gamma
    assert 0.8 < sums.overcount < 2
    found = [ci.ICP(search=search, confirm=False).fit_table(table) for search in ("exhaustive", "pruned")]
    assert found[0].causes_ == found[1].causes_

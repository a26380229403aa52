import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalinv as ci
from causalinv.core.table import Rows, Table
from causalinv.data import frame_table
from causalinv.icp.diagnosis import diagnose
from causalinv.icp.discovery import discover
from causalinv.output.files import to_json


def sites(mean=0.0, slope=0.0, sd=1.0, count=8, rows=500):
    """y = 2x + noise, with x shifted by site. Site 3 has another mean, slope or noise."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(count), rows)
    centred, odd = rng.normal(size=len(site)), site == 3
    x = centred + site - 3.5
    y = 2 * x + odd * (mean + slope * centred) + np.where(odd, sd, 1) * rng.normal(size=len(site))
    return pd.DataFrame({"x": x, "other": rng.normal(size=len(site)), "y": y, "site": site})


def diagnosed(frame, **options):
    return diagnose(discover(frame_table(frame, "y", "site"), **options))


@pytest.mark.parametrize(
    ("change", "kind", "size"),
    [
        ({"mean": 1.0}, "mean", 7 / 8),
        ({"slope": 1.0}, "slope", 1.0),
        ({"sd": 3.0}, "variance", 3 - np.sqrt(2)),
    ],
)
def test_the_planted_departure_comes_first(change, kind, size):
    first = diagnosed(sites(**change)).departures[0]
    assert (first.set, first.kind, first.environment) == (("x",), kind, 3)
    assert first.size == pytest.approx(size, abs=0.15)


def test_a_slope_is_the_environments_own():
    frame = sites(slope=1.0)
    first, own = diagnosed(frame).departures[0], frame[frame["site"] == 3]
    assert (first.column, first.own) == ("x", pytest.approx(np.polyfit(own["x"], own["y"], 1)[0]))
    assert first.pooled == pytest.approx(np.polyfit(frame["x"], frame["y"], 1)[0])


def test_a_change_of_noise_alone_is_named_with_what_mean_finds():
    diagnosis = diagnosed(sites(sd=3.0))
    assert diagnosis.variance_only.causes == ["x"]
    assert "Only the variance differs for {x}" in repr(diagnosis)
    assert json.loads(to_json(diagnosis.to_dict()))["variance_only"]["set"] == ["x"]
    assert diagnosed(sites(sd=3.0, mean=1.0)).variance_only is None


def test_the_noisy_environment_is_named_though_all_differ_from_the_pool():
    assert diagnosed(sites(sd=3.0, count=4, rows=2000)).departures[0][1:3] == ("variance", 3)


def test_a_file_in_chunks_gets_the_same_diagnosis():
    table = frame_table(sites(sd=3.0), "y", "site")
    values, codes = table.rows()

    class Chunked(Table):
        def sum_over_rows(self, summarise):
            return summarise(Rows(values[:999], codes[:999])) + summarise(Rows(values[999:], codes[999:]))

    chunked = Chunked(moments=table.moments, variables=table.variables)
    assert repr(diagnose(discover(chunked))) == repr(diagnose(discover(table)))


def test_moments_alone_are_diagnosed():
    moments = ci.Moments.from_frame(sites(sd=3.0), "site")
    diagnosis = ci.ICP(test="classic").fit_moments(moments, "y").diagnose()
    assert diagnosis.departures[0][:3] == (("x",), "variance", 3)
    assert "run the mean test on the rows" in diagnosis.variance_only.sentence()


def test_heavy_tails_are_not_taken_for_a_change_of_variance():
    frame = sites(mean=2.0)
    frame["y"] += np.random.default_rng(0).standard_t(2.5, len(frame))
    assert "variance" not in {found.kind for found in diagnosed(frame).departures if "x" in found.set}


def test_labels_depart_in_probability():
    frame = sites()
    odds = frame["x"] / 2 + 2 * (frame["site"] == 3)
    is_on = np.random.default_rng(1).random(len(frame)) < expit(odds)
    for labels, outcome in [
        (is_on, "y"),
        (np.where(is_on, "on", np.where(frame["other"] > 0, "a", "b")), "y=on"),
    ]:
        diagnosis = diagnosed(frame.assign(y=labels))
        first = diagnosis.departures[0]
        assert (first.kind, first.environment, diagnosis.residuals[0].outcome) == ("mean", 3, outcome)
        assert 0.2 < first.size < 0.45


def test_a_sound_result_has_nothing_to_explain():
    diagnosis = diagnosed(sites())
    assert not diagnosis.departures
    assert repr(diagnosis.full_summary()) == repr(diagnosis.discovery)


def test_the_chambers_false_causes_are_disputed_and_the_default_avoids_them(shared):
    predictors = ["red", "green", "blue", "pol_1", "pol_2"]
    table = frame_table(pd.read_csv(shared / "data/chamber_lt.csv"), "angle_1", "experiment", predictors)
    assert discover(table, test="classic").causes == ["green", "blue"]
    assert discover(table, test="classic", confirm=True).disputed == ["green", "blue"]
    assert (discover(table).causes, discover(table).probable.causes) == ([], ["pol_1"])


def test_the_default_diagnosis_loads_no_slow_library():
    script = """
import sys, numpy as np
from causalinv.icp.diagnosis import diagnose
from causalinv.icp.discovery import discover
from causalinv.data import as_table
X, e = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
assert diagnose(discover(as_table(X[:, :1], X[:, 1] * (1 + 3 * e), e))).variance_only
assert "sklearn" not in sys.modules and "scipy.stats" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_shift_of_an_exact_relation_is_blamed_on_that_environment():
    frame = sites().assign(y=lambda f: 2 * f["x"] + (f["site"] == 3))
    departures = diagnosed(frame).departures
    assert departures[0][:3] == (("x",), "mean", 3)
    assert "variance" not in {found.kind for found in departures}

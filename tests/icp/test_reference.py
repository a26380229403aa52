"""Against R's InvariantCausalPrediction, and a direct evaluation of the robust test."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from causalinv.data import as_table
from causalinv.icp.invariance.linear import LinearTest


@pytest.fixture(scope="module")
def cases(shared):
    loaded = []
    for case in json.loads((shared / "reference/icp.json").read_text()):
        if not case["binary_target"]:
            frame = pd.read_csv(shared / case["file"])
            if case["keep_environments"]:
                frame = frame[frame[case["environment"]].isin(case["keep_environments"])]
            loaded.append(
                (case, frame[case["predictors"]], frame[case["target"]], frame[case["environment"]])
            )
    assert len(loaded) >= 20
    return loaded


def test_classic_gives_rs_whole_answer(cases):
    for case, X, y, e in cases:
        icp, expected = ci.ICP(case["alpha"], "classic").fit(X, y, environments=e), case["classic"]
        assert icp.model_rejected_ == expected["model_rejected"], case["id"]
        assert icp.causes_ == (expected["causes"] or [])
        assert len(icp.accepted_sets_) == expected["accepted_sets"]
        assert icp.pvalues_.to_dict() == pytest.approx(expected["pvalues"], abs=1e-8)
        intervals = list(expected["conf_int"].values()) if expected["conf_int"] else np.nan
        np.testing.assert_allclose(icp.conf_int_, intervals, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["classic", "robust"])
def test_every_set_has_the_reference_pvalue(cases, name):
    listed = [
        (case[name]["set_pvalues"], *data) for case, *data in cases if "set_pvalues" in case.get(name, {})
    ]
    assert len(listed) == 14
    for expected, X, y, e in listed:
        fits = LinearTest(as_table(X, y, e), name).many([X.columns.get_indexer(s) for s, _ in expected])
        assert [fit.pvalue for fit in fits] == pytest.approx([p for _, p in expected], abs=1e-8)


def test_the_default_search_agrees_with_the_reference_sets(cases):
    for case, X, y, e in (item for item in cases if "robust" in item[0]):
        # The reference takes rows as independent, which those of the real tables are not.
        icp = ci.ICP(case["alpha"]).fit_table(replace(as_table(X, y, e), reach=0))
        sets = case["robust"]["set_pvalues"]
        accepted = {tuple(s) for s, p in sets if p > case["alpha"]}
        assert set(icp.accepted_sets_["set"]) == accepted
        expected = [max(p for s, p in sets if name not in s) if accepted else 1 for name in X]
        assert icp.pvalues_.tolist() == pytest.approx(expected, abs=1e-8)

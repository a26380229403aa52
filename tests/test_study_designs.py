"""Clusters, time, weights and exposures, from a fit's arguments to its answers."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm, t
from sklearn.linear_model import LinearRegression

import causalinv as ci
from benchmarks.study_dependent_rows import draw
from causalinv.core.neighbours import with_neighbours
from causalinv.data import as_table, building
from causalinv.icp.discovery import discover
from causalinv.icp.invariance.choice import choose_test

FAMILIES = {"continuous": sm.families.Gaussian, "binary": sm.families.Binomial, "count": sm.families.Poisson}
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")


def drawn(design, seed=0, family="continuous"):
    return draw(design, np.random.default_rng(seed), family)


def reference(design, y, family, side):
    """statsmodels' fit, with the sandwich over clusters, or over rows if there are none."""
    model = sm.GLM(
        y * 1.0,
        design,
        FAMILIES[family](),
        var_weights=side.get("sample_weight"),
        exposure=side.get("exposure"),
    )
    return model.fit(cov_type="cluster", cov_kwds={"groups": side.get("clusters", np.arange(len(y)))})


@pytest.mark.parametrize(
    ("design", "family", "is_declared"),
    [
        ("unequal clusters", "continuous", True),
        ("unequal clusters", "continuous", False),
        ("unequal clusters", "binary", True),
        ("AR 0.8", "continuous", True),
        ("AR 0.8", "continuous", False),
        ("panel of 30 years", "continuous", True),
        ("weights by site", "continuous", True),
        ("exposure", "count", True),
    ],
)
def test_the_parent_is_kept_and_the_effect_alone_is_rejected(design, family, is_declared):
    pvalues = []
    for seed in range(60):
        X, y, sites, side = drawn(design, seed, family)
        test = choose_test(with_neighbours(as_table(X, y, sites, **(side if is_declared else {}))))
        pvalues.append([test([0]).pvalue, test([1]).pvalue])
    of_parent, of_effect = (np.array(pvalues) <= 0.05).sum(axis=0)
    assert of_parent <= 7
    assert of_effect >= 57


@pytest.mark.parametrize("options", [{"test": "classic"}, {"test": "ks"}, {"model": LinearRegression()}])
def test_the_other_tests_allow_for_clusters(options):
    pvalues = []
    for seed in range(12):
        X, y, sites, side = drawn("unequal clusters, 0.9", seed)
        pvalues.append([ci.invariance_pvalue(X[:, :size], y, sites, **options, **side) for size in (1, 0)])
    of_parent, of_nothing = (np.array(pvalues) <= 0.05).sum(axis=0)
    assert of_parent <= 2
    assert of_nothing >= 10


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("is_clustered", [False, True])
def test_estimates_and_errors_are_those_of_statsmodels(family, is_clustered):
    X, y, sites, side = drawn("unequal clusters" if is_clustered else "independent", 1, family)
    rng, side = np.random.default_rng(2), side if is_clustered else {}
    side["sample_weight"] = rng.uniform(1, 4, len(y)) * (1 + sites)
    if family == "count":
        side["exposure"] = rng.uniform(0.7, 1.4, len(y))
    freedom = len(set(side.get("clusters", range(len(y))))) - 1

    pooled = reference(sm.add_constant(X[:, :1]), y, family, side)
    fit = choose_test(as_table(X, y, sites, **side))([0])
    np.testing.assert_allclose(fit.coef, pooled.params[1:], rtol=1e-6)
    np.testing.assert_allclose(
        fit.stderr * norm.ppf(0.0125) / t.ppf(0.0125, freedom), pooled.bse[1:], rtol=1e-4
    )

    within = reference(np.column_stack([X[:, 0], np.eye(3)[sites]]), y, family, side)
    icp = ci.ICP(family=family, before=["x0"], after=["x1"]).fit(X, y, environments=sites, **side)
    expected = within.params[0] + np.array([0, -1, 1]) * t.ppf(0.975, freedom) * within.bse[0]
    np.testing.assert_allclose(icp.probable_causes_.loc["x0", ["effect", "low", "high"]], expected, rtol=1e-4)


def test_the_graph_has_clustered_intervals_and_no_edges_from_chance():
    X, y, sites, side = drawn("unequal clusters, 0.9", 3)
    others = list("abcd")
    rng, ids = np.random.default_rng(0), side["clusters"]
    others = {name: rng.normal(size=ids[-1] + 1)[ids] + rng.normal(size=len(ids)) / 5 for name in others}
    graph = ci.CausalGraph().fit(pd.DataFrame({"X": X[:, 0], "Y": y, **others}), environments=sites, **side)
    [edge] = graph.edges_.query("probability + reverse > 0.5").itertuples()
    assert (edge.source, edge.target) == ("X", "Y")
    error = reference(sm.add_constant(X[:, 0]), y, "continuous", side).bse[1]
    assert edge.high - edge.effect == pytest.approx(error * t.ppf(0.975, ids[-1]), rel=1e-3)
    assert graph.changes_["Y"].max() < 0.5
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(graph)).edges_, graph.edges_)


@pytest.mark.parametrize("keys", [[], ["X"], ["Y"], ["Z"], ["group"], ["group", "Z"], ["site", "X"]])
def test_sorting_is_not_taken_for_dependence(keys):
    noticed = 0
    for seed in range(15):
        X, y, sites, _ = drawn("independent", seed)
        group = np.random.default_rng(seed).choice(list("abcd"), len(y))
        frame = pd.DataFrame(
            {"site": sites, "group": group, "X": X[:, 0], "Z": X[:, 1], "Y": y + (group == "b")}
        )
        noticed += bool(with_neighbours(as_table(frame.sort_values(keys), "Y", "site")).reach)
    assert noticed <= 1


def test_dependence_is_noticed_in_streams_and_can_be_denied(tmp_path, monkeypatch):
    X, y, sites, _ = drawn("AR 0.8")
    frame = pd.DataFrame({"site": sites, "X": X[:, 0], "Z": X[:, 1], "Y": y})
    frame.to_csv(path := tmp_path / "series.csv", index=False)
    monkeypatch.setattr(building, "HELD_CELLS", 10)
    for source in (path, dd.from_pandas(frame, 2)):
        found = discover(ci.read_table(source, target="Y", environment="site"))
        assert found.causes == ["X"]
        assert "apart are alike" in str(found.summary())
    assert not discover(ci.read_table(path, target="Y", environment="site", independent=True)).table.reach


@pytest.mark.parametrize("spelling", ["{}", "p{}"])
def test_an_id_that_repeats_is_a_cluster(spelling, tmp_path):
    X, y, sites, side = drawn("unequal clusters")
    ids = [spelling.format(number) for number in side["clusters"]]
    frame = pd.DataFrame({"site": sites, "patient_id": ids, "X": X[:, 0], "Y": y})
    frame.sample(frac=1, random_state=0).to_csv(path := tmp_path / "visits.csv", index=False)
    table = ci.read_table(path, target="Y", environment="site")
    assert (table.side, list(table.variables)) == ({"cluster": "patient_id"}, ["X"])
    assert "taken as a cluster" in table.notes[0]
    assert not ci.read_table(path, target="Y", environment="site", ignore="patient_id").side


def test_dependent_rows_are_not_saved_as_moments(cli, tmp_path):
    X, y, sites, side = drawn("unequal clusters")
    frame = pd.DataFrame({"site": sites, "patient_id": side["clusters"], "X": X[:, 0], "Y": y})
    frame.to_csv(path := tmp_path / "visits.csv", index=False)
    command = "summarise", path, "--target", "Y", "--environment", "site", "-o", tmp_path / "saved.json"
    assert "'patient_id' is an ID that repeats" in cli(*command).err
    assert "apart are alike" in cli(*command, "--ignore", "patient_id").err
    assert not command[-1].exists()
    assert "Saved" in cli(*command, "--ignore", "patient_id", "--independent").out


def test_a_panel_sorted_by_person_is_noticed_across_its_years():
    X, y, years, side = drawn("panel of 6 years")
    order = np.argsort(side["clusters"], kind="stable")
    unsaid, declared = (
        ci.probable_causes(X[order, :1], y[order], years[order], before=["x0"], clusters=clusters)
        for clusters in (None, side["clusters"][order])
    )
    assert (unsaid.high - unsaid.low).item() == pytest.approx((declared.high - declared.low).item(), rel=0.3)


def test_a_daily_cycle_does_not_hide_differences_between_days():
    rng, (days, hours) = np.random.default_rng(0), np.divmod(np.arange(40 * 24), 24)
    y = 4 * np.cos(hours * np.pi / 12) + rng.normal(size=len(days))
    alike, unlike = (
        ci.invariance_pvalue(np.empty((len(y), 0)), y + shift * rng.normal(size=40)[days], days)
        for shift in (0, 1.5)
    )
    assert unlike < 1e-3 < 0.05 < alike


def test_a_declared_time_puts_shuffled_rows_in_order():
    X, y, sites, side = drawn("AR 0.8")
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = ci.invariance_pvalue(X[order, :1], y[order], sites[order], time=side["time"][order])
    assert shuffled == pytest.approx(ci.invariance_pvalue(X[:, :1], y, sites, **side))


@pytest.mark.parametrize("own_intercepts", [False, True])
def test_branch_and_bound_finds_what_testing_every_set_does(own_intercepts):
    X, y, sites, side = drawn("unequal clusters")
    X[:, 0] *= 1 + sites
    X = np.column_stack([X, np.random.default_rng(1).normal(size=(len(y), 4))])
    table = as_table(X, y + X[:, 0] * sites / (1 + sites), sites, **side)
    found = [
        discover(table, search=search, confirm=False, own_intercepts=own_intercepts).causes
        for search in ("exhaustive", "pruned")
    ]
    assert found == [["x0"], ["x0"]]


def test_frequencies_are_repeated_rows_and_the_scale_of_survey_weights_is_nothing():
    X, y, sites, _ = drawn("independent")
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    each = np.random.default_rng(1).permutation(np.repeat(np.arange(len(y)), counts))
    weighted = ci.ICP().fit(X, y, environments=sites, sample_weight=counts)
    repeated = ci.ICP().fit(X[each], y[each], environments=sites[each])
    pd.testing.assert_frame_equal(weighted.probable_causes_, repeated.probable_causes_)
    pd.testing.assert_series_equal(weighted.pvalues_, repeated.pvalues_)
    small, large = (
        ci.invariance_pvalue(X[:, :1], y, sites, sample_weight=(1 + counts) * scale) for scale in (0.3, 1000)
    )
    assert small == pytest.approx(large)


def test_a_category_stays_one_under_survey_weights():
    X, y, sites, _ = drawn("independent")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"X": X[:, 0], "group": np.array(list("abc"))[np.digitize(y, [-1, 1])]})
    graph = ci.CausalGraph().fit(frame, environments=sites, sample_weight=rng.uniform(1, 3, len(y)))
    assert graph.result_.table.moments.binary == {"group=b": (0, 1), "group=c": (0, 1)}
    assert "Categorical" in repr(graph.to_model())


def test_a_saved_result_holds_no_side_column():
    X, y, sites, side = drawn("unequal clusters")
    icp = ci.ICP().fit(X, y, environments=sites, **side)
    saved = pickle.dumps(icp)
    assert icp.discovery_.table.rows().side["cluster"][-1].tobytes() not in saved
    assert y[5].tobytes() not in saved
    assert "allowing for clusters" in str(pickle.loads(saved).summary())


@pytest.mark.parametrize(
    ("options", "side", "message"),
    [
        ({}, {"clusters": np.repeat(range(6), 200)}, "too few clusters"),
        ({}, {"time": np.repeat(range(3), 400)}, "too few values"),
        ({"test": "ks"}, {"sample_weight": np.full(1200, 0.5)}, "cannot allow for sample_weight"),
        ({"test": lambda *_: 1.0}, {"clusters": np.arange(1200) // 4}, "cannot allow for clusters"),
        ({"family": "continuous"}, {"exposure": np.ones(1200)}, "cannot allow for exposure"),
        ({}, {"sample_weight": np.zeros(1200)}, "all zero"),
    ],
)
def test_refusals(options, side, message):
    X, y, sites, _ = drawn("independent")
    with pytest.raises(ci.InputError, match=message):
        ci.ICP(**options).fit(X, y, environments=sites, **side)

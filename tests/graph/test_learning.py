import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import causalinv as ci
from benchmarks.graph_problems import FAMILIES, errors, problem

CHAIN = ci.SEM({"a": "Normal(0, 1)", "b": "a + Normal(0, 1)", "c": "b + Normal(0, 1)"})


def learned(environments, n=500, **options):
    frame = ci.sample(environments, n=n, random_state=0)
    return ci.CausalGraph(**options).fit(frame, environments="environment")


def mixed(rows=600, sites=3):
    """x → kind → w, x → ill → z, and x → visits, with x shifted by site."""
    rng, site = np.random.default_rng(0), np.arange(rows * sites) % sites
    x = rng.normal(size=len(site)) + 1.5 * (site % 3 == 1)
    kind = np.argmax(np.outer(x, [0, 1, -1]) + rng.gumbel(size=(len(x), 3)), axis=1)
    ill = rng.random(len(x)) < expit(1.5 * x - 1)
    columns = {
        "x": x,
        "kind": np.array(["p", "q", "r"])[kind],
        "ill": ill.astype(int),
        "visits": rng.poisson(3 + np.clip(x, -2, 5)),
    }
    effects = {
        "w": np.array([0, 2, 1])[kind] + rng.normal(size=len(x)),
        "z": 2 * ill + rng.normal(size=len(x)),
    }
    return pd.DataFrame(columns | effects), site


@pytest.mark.parametrize("family", FAMILIES)
def test_few_errors_and_sure_edges_are_true(family):
    problems = [problem(seed, **FAMILIES[family]) for seed in range(100, 108)]
    found = np.array([ci.CausalGraph().fit(p.samples).probabilities_ for p in problems])
    truth = np.array([p.truth for p in problems])
    assert errors(found > 0.5, truth) <= 0.2 * truth.sum()
    assert truth[found > 0.9].mean() >= (0.9 if "hidden" in family else 0.95)


def test_a_wide_graph_is_found_by_sampling_orders():
    samples, truth = problem(0, 60)
    graph = ci.CausalGraph().fit(samples)
    assert not graph.result_.posterior.is_exact
    assert errors(graph.probabilities_.to_numpy() > 0.5, truth) <= 0.1 * truth.sum()
    assert nx.is_directed_acyclic_graph(graph.graph_)


@pytest.mark.parametrize("size", [8, 22])
def test_units_order_and_cores_change_nothing(size):
    rng, found = np.random.default_rng(0), problem(1, size, rows=200)
    frame, site = pd.DataFrame(np.vstack(found.samples), columns=found.names), np.repeat([0, 1, 2], 200)
    first = ci.CausalGraph().fit(frame, environments=site).probabilities_
    rows, names = (
        rng.permutation(600),
        {name: f"v{k}" for name, k in zip(found.names, rng.permutation(size), strict=True)},
    )
    other = (frame * rng.normal(size=size) * 1e4 + 1e6).rename(columns=names).iloc[rows, ::-1]
    second = ci.CausalGraph(n_jobs=1).fit(other, environments=2 - site[rows]).probabilities_
    np.testing.assert_allclose(second.loc[list(names.values()), list(names.values())], first, atol=1e-6)


@pytest.mark.parametrize(
    "changed",
    [
        CHAIN.shift(b=2),
        CHAIN.scale(b=3),
        CHAIN.do(b=1),
        CHAIN.replace(b="-a + Normal(0, 1)"),
        CHAIN.replace(b="Normal(0, 1)"),
    ],
    ids=["shift", "scale", "do", "flipped", "cut"],
)
def test_any_kind_of_change_is_placed_and_orients_the_graph(changed):
    graph = learned({"one": CHAIN, "two": CHAIN, "odd": changed, "on a": CHAIN.shift(a=2)})
    assert set(graph.graph_.edges) == {("a", "b"), ("b", "c")}
    assert graph.changes_.stack().loc[lambda chances: chances > 0.5].index.tolist() == [
        ("odd", "b"),
        ("on a", "a"),
    ]


def test_one_environment_tells_a_collider_and_no_other_direction():
    sem = ci.SEM(
        {
            **CHAIN.equations,
            "p": "Normal(0, 1)",
            "q": "Normal(0, 1)",
            "r": "p + q + Normal(0, 1)",
            "s": "r + Normal(0, 1)",
        }
    )
    graph = ci.CausalGraph().fit(sem.sample(2000, random_state=0))
    assert set(graph.graph_.edges) == {("p", "r"), ("q", "r"), ("r", "s")}
    assert set(map(frozenset, graph.graph_.graph["unoriented"])) == {frozenset("ab"), frozenset("bc")}
    assert [graph.probabilities_.loc[a, b] for a, b in ["ab", "ba", "bc", "cb"]] == pytest.approx(
        [0.5] * 4, abs=0.01
    )


def test_a_population_gives_the_true_graph():
    graph = ci.CausalGraph().fit_moments(ci.population([CHAIN, CHAIN.shift(a=1)]))
    assert graph.edges_[["source", "target"]].to_numpy().tolist() == [["a", "b"], ["b", "c"]]
    assert graph.edges_["effect"].tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(("rows", "sites"), [(600, 3), (15, 150)])
def test_binary_count_and_categorical_variables(rows, sites):
    frame, site = mixed(rows, sites)
    edges = {("x", "kind"), ("kind", "w"), ("x", "ill"), ("ill", "z"), ("x", "visits")}
    assert set(ci.CausalGraph().fit(frame, environments=site).graph_.edges) == edges


def test_effects_agree_with_statsmodels_and_moments_come_close():
    frame, site = mixed()
    edges = ci.CausalGraph().fit(frame, environments=site).edges_.set_index(["column", "target"])
    logit = sm.Logit(frame["ill"], sm.add_constant(frame["x"])).fit(disp=0)
    expected = [logit.params["x"], *logit.conf_int().loc["x"]]
    assert edges.loc[("x", "ill"), ["effect", "low", "high"]].tolist() == pytest.approx(expected, abs=1e-3)
    line = sm.OLS(
        frame["w"], sm.add_constant(pd.get_dummies(frame["kind"], drop_first=True, dtype=float))
    ).fit()
    assert edges.loc[("kind=q", "w"), ["low", "high"]].tolist() == pytest.approx(
        line.conf_int().loc["q"].tolist(), abs=0.01
    )
    saved = ci.CausalGraph().fit_moments(ci.Moments.from_frame(frame.assign(site=site), "site")).edges_
    assert saved.set_index(["column", "target"]).loc[
        ("x", "ill"), ["effect", "low", "high"]
    ].tolist() == pytest.approx(expected, abs=0.1)


def test_a_hidden_common_cause_gets_no_edge():
    equations = {
        "h": "Normal(0, 1)",
        "p": "Normal(0, 1)",
        "q": "Normal(0, 1)",
        "a": "p + h + Normal(0, 1)",
        "b": "q + h + Normal(0, 1)",
    }
    sem = ci.SEM(equations, hidden=["h"])
    graph = learned([sem, sem.shift(p=2, a=2), sem.shift(q=2), sem.shift(b=-2)], n=1000)
    assert set(graph.graph_.edges) == {("q", "b")}
    # One environment changes both p and a, which either direction explains.
    assert [set(pair) for pair in graph.graph_.graph["unoriented"]] == [{"p", "a"}]
    assert [set(pair) for pair in graph.result_.confounded] == [{"a", "b"}]


def test_columns_that_say_nothing_are_left_out_with_a_note():
    frame = ci.sample([CHAIN, CHAIN.shift(a=2), CHAIN], n=300, random_state=0)
    frame = frame.assign(one=3.0, twin=2 * frame["b"] + 1, label=frame["environment"].astype(int))
    graph = ci.CausalGraph().fit(frame, environments="environment")
    assert set(graph.graph_.edges) == {("a", "b"), ("b", "c")}
    assert graph.probabilities_.shape == (6, 6)
    assert all(f"'{name}'" in " ".join(graph.result_.notes) for name in ("one", "twin", "label"))


@pytest.mark.parametrize("held", [CHAIN.do(b=1), CHAIN.replace(b="Normal(3, 0.1)")])
def test_a_precise_intervention_does_not_set_the_usual_slope(held):
    edges = learned({"a": held, "b": CHAIN, "c": CHAIN.shift(a=2)}).edges_.set_index(["source", "target"])
    assert edges.loc[("a", "b"), ["probability", "effect"]].tolist() == pytest.approx([1, 1], abs=0.1)


def test_a_treatment_given_by_environment_is_a_cause():
    rng, site = np.random.default_rng(0), np.arange(1200) % 6
    frame = pd.DataFrame({"t": site % 2, "y": 3 * (site % 2) + rng.normal(size=1200)})
    edges = ci.CausalGraph().fit(frame, environments=site).edges_.set_index(["source", "target"])
    assert edges.loc[("t", "y"), ["probability", "effect"]].tolist() == pytest.approx([1, 3], abs=0.15)


@pytest.mark.parametrize(("rows", "columns", "sites"), [(15, 18, 3), (24, 44, 3), (1200, 3, 400)])
def test_noise_in_few_rows_shows_next_to_nothing(rows, columns, sites):
    graph = ci.CausalGraph().fit(
        np.random.default_rng(0).normal(size=(rows, columns)), environments=np.arange(rows) % sites
    )
    assert (graph.probabilities_ > 0.9).sum().sum() <= 2
    assert (graph.changes_ > 0.5).mean().mean() < (0.15 if sites == 3 else 0.02)


def test_an_environment_of_one_row_is_not_the_reference():
    frame = ci.sample(
        {"p": CHAIN, "q": CHAIN, "r": CHAIN.shift(a=2), "a": CHAIN.shift(a=1)}, n=500, random_state=0
    )
    changes = ci.CausalGraph().fit(frame[:1501], environments="environment").changes_.stack()
    assert changes[changes > 0.5].index.tolist() == [("r", "a")]


def test_a_model_keeps_what_a_large_offset_dwarfs():
    frame = ci.sample([CHAIN, CHAIN.shift(a=2), CHAIN], n=500, random_state=0)
    frame["a"] += 1.7e9
    fitted = ci.CausalGraph().fit(frame, environments="environment").to_model().population()
    np.testing.assert_allclose(fitted.means[:, 1], [0, 2, 0], atol=0.2)


def test_knowledge_of_a_copy_is_not_dropped_in_silence():
    frame = CHAIN.sample(100, random_state=0).assign(twin=lambda frame: 3 * frame["a"])
    with pytest.raises(ci.InputError, match="'twin', which is not in the graph"):
        ci.CausalGraph(forbidden=[("twin", "b")]).fit(frame)


def test_a_pickle_keeps_the_result_and_not_the_rows():
    frame, site = mixed()
    graph = ci.CausalGraph().fit(frame, environments=site)
    saved = pickle.dumps(graph)
    assert len(saved) < len(pickle.dumps(ci.CausalGraph().fit(frame[::4], environments=site[::4]))) + 5000
    assert pickle.loads(saved).to_model().to_toml() == graph.to_model().to_toml()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((50, 3)), "at least two"),
        (np.eye(3), "at least 5 rows"),
        (np.zeros((6, 1001)), "at most 1,000"),
    ],
)
def test_what_cannot_be_a_graph_is_refused(X, message):
    with pytest.raises(ci.InputError, match=message):
        ci.CausalGraph().fit(X)


@pytest.mark.parametrize("files", [["chamber_lt"], ["chamber_lt", "chamber_lt_sensors"]])
def test_the_light_tunnel(shared, files):
    frame = pd.concat([pd.read_csv(shared / f"data/{name}.csv") for name in files])
    truth = set(map(tuple, pd.read_csv(shared / "data/chamber_lt_edges.csv").to_numpy()))
    named = set(ci.CausalGraph().fit(frame, environments="experiment").graph_.edges)
    assert len(named & truth) >= max(23, 0.8 * len(named))


def test_the_fitted_model_has_the_datas_moments_and_answers_a_new_intervention():
    sites = {"plain": CHAIN, "on a": CHAIN.shift(a=2).scale(a=2), "held": CHAIN.do(b=1), "more": CHAIN}
    model = learned(sites, n=5000).to_model(target="c")
    fitted, exact = model.population(), ci.population(sites)
    np.testing.assert_allclose(fitted.means, exact.means, atol=0.1)
    np.testing.assert_allclose(fitted.covariances, exact.covariances, atol=0.3)
    assert ci.population([model.sem.do(a=5)]).means[0, -1] == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("has_rows", [True, False])
def test_a_model_of_discrete_variables_draws_them_as_they_were(has_rows):
    frame, site = mixed(3000)
    moments = ci.Moments.from_frame(frame.assign(site=site), "site")
    graph = (
        ci.CausalGraph().fit(frame, environments=site) if has_rows else ci.CausalGraph().fit_moments(moments)
    )
    drawn = graph.to_model().sample(20_000, random_state=0)
    shares = pd.crosstab(drawn["environment"], drawn["kind"], normalize="index")
    np.testing.assert_allclose(shares, pd.crosstab(site, frame["kind"], normalize="index"), atol=0.03)
    means = drawn.groupby("environment")[["ill", "w"]].mean()
    np.testing.assert_allclose(means, frame.groupby(site)[["ill", "w"]].mean(), atol=0.06)


def test_the_legend_of_a_narrow_drawing_is_not_clipped():
    causes = dict.fromkeys("hpqu", "Normal(0, 1)")
    effects = {"a": "p + h + Normal(0, 1)", "b": "q + h + Normal(0, 1)", "v": "u + Normal(0, 1)"}
    sem = ci.SEM(causes | effects, hidden=["h"])
    figure = learned([sem, sem.shift(p=2, a=2), sem.shift(q=2), sem.shift(b=-2)], n=1000).plot()
    figure.draw_without_rendering()
    legend = figure.axes[0].get_legend()
    assert len(legend.get_texts()) >= 4
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())

import html
import json
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest
from pygraphviz import AGraph

import causalinv as ci

CAUSE, TARGET, EFFECT = '=dose "mg"', "<script>$y$", "a\\b, c"


@pytest.fixture
def data(tmp_path):
    sem = ci.SEM({"x": "Normal(0, 1)", "y": "2 * x + Normal(0, 1)", "z": "y + Normal(0, 1)"})
    frame = ci.sample({"a": sem, "b=1": sem.shift(x=2), "c": sem.scale(x=2, z=3)}, n=400, random_state=0)
    frame.rename(columns={"x": CAUSE, "y": TARGET, "z": EFFECT}).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv", "--environment", "environment"


def test_every_format_holds_the_edges_and_names_stay_text(cli, data, tmp_path):
    files = {
        suffix: tmp_path / f"graph.{suffix}" for suffix in ("svg", "png", "dot", "graphml", "csv", "toml")
    }
    outputs = [part for path in files.values() for part in ("-o", path)]
    run = cli("graph", *data, *outputs, "--target", TARGET, "--report", tmp_path / "page.html")
    edges = {(CAUSE, TARGET), (TARGET, EFFECT)}
    assert f"{CAUSE} → {TARGET}" in run.out
    assert set(nx.read_graphml(files["graphml"]).edges) == edges
    assert {(a, b.replace("\\\\", "\\")) for a, b in AGraph(str(files["dot"])).edges()} == edges
    assert set(pd.read_csv(files["csv"])["source"]) == {f"'{CAUSE}", TARGET}
    assert ElementTree.parse(files["svg"]).getroot().tag.endswith("svg")
    model = ci.load_model(files["toml"])
    assert (set(model.sem.graph.edges), model.target) == (edges, TARGET)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert html.escape(f"{CAUSE} → {TARGET}") in page
    assert cli("simulate", files["toml"], "-n", 5).status == 0


def test_knowledge_and_json(cli, data):
    knowledge = [
        "--tiers",
        CAUSE,
        EFFECT,
        "--required",
        f"{CAUSE}->{EFFECT}",
        "--interventions",
        f"b=1={TARGET}",
    ]
    found = json.loads(cli("graph", *data, *knowledge, "--json").out)
    assert found["probabilities"][CAUSE][EFFECT] == 1
    assert found["changes"]["b=1"][TARGET] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--forbidden", "a-b"], "cause->effect"),
        (["--interventions", "a"], "environment=column"),
        (["-o", "graph.jpg"], "must end in"),
        (["--target", "nobody"], "Unknown column"),
    ],
)
def test_bad_options_get_one_message(cli, data, options, message):
    run = cli("graph", *data, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_the_target_need_not_be_listed_among_the_predictors(cli, data):
    run = cli("graph", *data, "--target", TARGET, "--predictors", CAUSE)
    assert run.status == 0 and TARGET in run.out and EFFECT not in run.out


def test_files_are_written_even_if_nobody_reads_the_output(cli, data, tmp_path, monkeypatch):
    def hang_up(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("causalinv.cli.graph.print", hang_up, raising=False)
    assert cli("graph", *data, "-o", tmp_path / "graph.dot").status == 130
    assert (tmp_path / "graph.dot").exists()

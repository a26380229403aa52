import networkx as nx
import pytest

import causalinv as ci


def test_a_networkx_graph_keeps_its_weights_and_hidden_nodes():
    graph = nx.DiGraph([("H", "X"), ("X", "Y", {"weight": 2})])
    graph.add_node("H", hidden=True)
    graph.add_node("Y", sd=3, mean=1)
    sem = ci.SEM.from_graph(graph)
    assert sem.equations["Y"] == "2 * X + Normal(1, 3)" and sem.hidden == ("H",)
    assert 0.5 <= abs(sem.weights[0, 1]) <= 1.5
    assert nx.utils.graphs_equal(ci.SEM.from_graph(sem.graph).graph, sem.graph)


def test_dagitty_text_as_its_editor_exports_it(tmp_path):
    text = """dag {
    bb="-3,-0.5,2,1.2"
    "body mass" [exposure,pos="-2.200,1.597"]
    Y [outcome,pos="1.400,1.621"]
    U [latent]
    U -> {A B}; A -> "body mass" <- B
    "body mass"->Y [beta=-1.5e-1]
    A <-> Y [beta=0.3,pos="1,2"]
    }"""
    (path := tmp_path / "graph.txt").write_text(text)
    model = ci.load_model(path)
    assert model.target == "Y" and model.sem.hidden == ("U", "U(A, Y)")
    assert model.sem.equations["Y"] == "-0.15 * `body mass` + 0.3 * `U(A, Y)` + Normal(0, 1)"
    assert model.sem.parents("body mass") == ("A", "B") and model.sem.parents("B") == ("U",)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("dag { A -> B -> A }", "cycle"),
        ("pdag { A -- B }", "a direction for every edge"),
        ("dag { A -> }", "its end where a name belongs"),
        ("dag { A -> B [beta=strong] }", "the node 'B'"),
        ("A -> B", "reads like"),
        (nx.Graph([(0, 1)]), "DiGraph"),
    ],
)
def test_a_bad_graph_is_named(graph, message):
    with pytest.raises(ci.InputError, match=message):
        ci.SEM.from_graph(graph)

import pytest

import causalinv as ci

CHAIN = ci.SEM({"a": "Normal(0, 1)", "b": "a + Normal(0, 1)", "c": "b + Normal(0, 1)"})
FORWARD, BACKWARD = {("a", "b"), ("b", "c")}, {("c", "b"), ("b", "a")}


def learned(environments=(CHAIN,), **knowledge):
    frame = ci.sample(dict(zip("xy", environments, strict=False)), n=1000, random_state=0)
    return ci.CausalGraph(**knowledge).fit(frame, environments="environment")


@pytest.mark.parametrize(
    ("knowledge", "edges"),
    [
        ({}, set()),
        ({"tiers": [["a"], ["b"]]}, FORWARD),
        ({"tiers": ["c", "b"]}, BACKWARD),
        ({"required": [("c", "b")]}, BACKWARD),
        ({"forbidden": [("b", "a")]}, FORWARD),
    ],
)
def test_knowledge_orients_what_the_data_cannot(knowledge, edges):
    assert set(learned(**knowledge).graph_.edges) == edges


def test_no_path_leads_to_an_earlier_tier_even_against_the_data():
    chances = learned([CHAIN, CHAIN.shift(a=3)], tiers=[["c"], ["a"]]).probabilities_
    assert chances.loc["a", "c"] == 0
    assert chances.loc["a", "b"] + chances.loc["b", "c"] <= 1 + 1e-6


def test_a_known_intervention_is_a_change_and_names_the_reference():
    changes = learned([CHAIN.shift(a=3), CHAIN], interventions={"x": "a"}).changes_
    assert changes["a"].round(1).to_dict() == {"x": 1, "y": 0}


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "'a' → 'b' is both required and forbidden"),
        ({"required": [("a", "b"), ("b", "a")]}, "form a cycle"),
        ({"required": [("a", "a")]}, "form a cycle: 'a' → 'a'"),
        (
            {"required": [("c", "b"), ("b", "a")], "tiers": ["a", "c"]},
            "'c' → 'b' → 'a' leads from tier 2 back to tier 1",
        ),
        ({"tiers": [["a"], ["a", "b"]]}, "'a' is in both tier 1 and tier 2"),
        ({"tiers": [["d"]]}, "Unknown variable 'd'"),
        ({"tiers": "ab"}, "list of lists"),
        ({"forbidden": ("a", "b")}, "pair"),
        ({"interventions": {"z": ["a"]}}, "Unknown environment 'z'"),
        ({"interventions": ["a"]}, "maps an environment"),
    ],
)
def test_a_clash_is_named(knowledge, message):
    with pytest.raises(ci.InputError, match=message):
        learned(**knowledge)

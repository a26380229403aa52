import numpy as np
import pytest

import causalinv as ci
from benchmarks.study_active import compare

CHAIN = ci.SEM(
    {"a": "Normal(0, 1)", "b": "a + Normal(0, 1)", "c": "b + Normal(0, 1)", "d": "c + Normal(0, 1)"}
)
SHIFTS = {"none": CHAIN, **{f"on {name}": CHAIN.shift({name: 3}) for name in "abcd"}}


@pytest.fixture(scope="module")
def frame():
    return ci.sample(SHIFTS, n=500, random_state=0)


def fitted(frame, environments, target="c", **options):
    kept = frame[frame["environment"].isin(environments)]
    return ci.ICP(**options).fit(
        kept.drop(columns=[target, "environment"]), kept[target], environments=kept["environment"]
    )


@pytest.mark.parametrize("options", [{}, {"search": "pruned"}, {"max_size": 1}])
def test_minimal_sets_name_ancestors_where_icp_names_nothing(frame, options):
    icp = fitted(frame, ["none", "on a"], **options)
    found = ci.minimal_invariant_sets(icp)
    assert (icp.causes_, found.sets, found.ancestors) == ([], [("a",), ("b",)], ["a", "b"])


def test_minimal_sets_agree_between_searches():
    for seed in range(10):
        sem = ci.random_sem(8, mean_degree=3, random_state=seed)
        data = ci.sample(
            ci.random_environments(sem, 3, target="x4", random_state=seed), n=300, random_state=seed
        )
        listed, searched = (
            ci.minimal_invariant_sets(fitted(data, [0, 1, 2], "x4", search=search))
            for search in ("exhaustive", "pruned")
        )
        assert listed == searched


def test_minimal_sets_say_when_max_sets_ran_out(frame):
    found = ci.minimal_invariant_sets(fitted(frame, ["none", "on a"], search="pruned"), max_sets=2)
    assert (found.sets, found.size_reached) == ([], 0)
    assert "undecided" in repr(found)
    assert "No set is invariant" not in repr(found)


def test_the_parent_is_suggested(frame):
    icp = fitted(frame, ["none", "on a", "on d"])
    assert ci.suggest_intervention(icp, done=["a", "d"]).variable == "b"
    assert ci.suggest_intervention(icp).scores["relevance"]["a"] < 0.5
    assert ci.suggest_intervention(icp, done=list("abd")).variable is None
    assert "rejected" in ci.suggest_intervention(fitted(frame, ["none", "on c"])).reason
    with pytest.raises(ci.InputError, match="fitted ICP"):
        ci.suggest_intervention(ci.ICP())


def test_suggestions_need_fewer_rounds_than_chance():
    suggested, random = np.mean(compare(nodes=10, problems=12)[0], axis=0)
    assert suggested < 0.8 * random

import pytest

import causalinv as ci
from causalinv.sem import EXAMPLES

TEXT = """\
target = "Y"  # größe
hidden = ["H"]
[parameters]
beta = 10
[equations]
H = "Normal(0, 1)"
X1 = "H + Normal(0, 1)"
Y = "X1 + Normal(0, 1)"
X2 = "beta * Y + Normal(0, 1)"
[environments.a]
[environments.b]
beta = 20
X1 = "Normal(2, 1)"
[environments.NA]
X1 = { shift = 2, scale = 3 }
X2 = 0
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "model.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return ci.load_model(tmp_path / "model.toml")

    return load


def test_a_file_gives_the_model_that_python_builds(load):
    model = load(TEXT)
    sem = (
        ci.example("example-2.1").sem.extend({"H": "Normal(0, 1)"}, hide=["H"]).replace(X1="H + Normal(0, 1)")
    )
    environments = {
        "a": sem,
        "b": sem.with_parameters(beta=20).replace(X1="Normal(2, 1)"),
        "NA": sem.scale(X1=3).shift(X1=2).do(X2=0),
    }
    assert model.target == "Y" and model.sem == sem
    assert model.sample(20, 0).equals(ci.sample(environments, 20, 0))


@pytest.mark.parametrize(
    "variant",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "  \n\n\t").strip(),
        TEXT.replace('"', "'"),
        TEXT.replace("[equations]", "[Equations]").replace("target", "Target"),
        TEXT.replace("beta = 20", 'beta = "40 / 2"').replace("beta = 10", "beta = 10.0"),
        TEXT.replace('["H"]', '"H"'),
        TEXT.replace('"X1 + Normal(0, 1)"', '"""\n  X1\n  +\u00a0Normal(0,1)"""'),
    ],
    ids=["bom", "crlf", "spaces", "single quotes", "capitals", "numbers", "one name", "several lines"],
)
def test_ordinary_ways_of_saving_give_the_same_data(load, variant):
    assert load(variant).sample(5, 0).equals(load(TEXT).sample(5, 0))


def test_a_file_can_scramble_and_needs_no_environments(load):
    model = load('[equations]\nA = 1\nB = 2\n[scramble]\nvariables = ["A", "B"]\nmatrix = [[1, 1], [1, -1]]')
    assert model.sample(1).iloc[0].to_dict() == {"s0": 3, "s1": -1, "environment": "observational"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.encode("cp1252"), "not UTF-8"),
        ("", r"needs a table \[equations\]"),
        (TEXT.replace('"Normal(2, 1)"', "Normal(2, 1)"), "not valid TOML.*line 13"),
        (TEXT.replace("[equations]", "[equation]"), "Did you mean 'equations'"),
        (TEXT.replace("beta = 20", "bta = 20"), "environment 'b'.*Did you mean 'beta'"),
        (TEXT.replace("shift", "shfit"), "environment 'NA'.*Did you mean 'shift'"),
        (TEXT.replace("{ shift", "{ do = 1, shift"), "do cannot be combined"),
        (TEXT.replace("Normal(2, 1)", "X2"), "environment 'b'.*cycle"),
        (TEXT.replace('"Y" ', '"y" '), "Unknown target 'y'. Did you mean 'Y'"),
        (TEXT.replace('"Y" ', '"H" '), "is hidden"),
        (TEXT.replace("beta = 10", "beta = 2020-01-01"), "parameter 'beta'.*expected a number"),
        (TEXT.replace("beta = 10", "beta = nan"), "parameter 'beta'"),
        ('[equations]\nY = "Normal()"\ntarget = "Y"', r"before the first \[table\]"),
        ("environments = { a = 1 }\n[equations]\nY = 1", "must be a table"),
        ("[equations]\nY = 1\n[environments.dose-0.5]", "label with a dot"),
        ("equations = 1", "must be a table"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="nested"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="digits"),
        pytest.param("#" * 10_000_001, "limit", id="bytes"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(load, content, cause):
    with pytest.raises(ci.InputError, match=f"model.toml.*{cause}"):
        load(content)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_has_valid_environments_that_differ(name):
    model = ci.load_model(name)
    first, second = model.environments.values()
    assert first != second and model.sem.validity(first, "Y") and model.sem.validity(second, "Y")

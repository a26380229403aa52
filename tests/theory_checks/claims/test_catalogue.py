import json
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy

import causalinv as ci
from theory_checks import decompose
from theory_checks.claims import CLAIM_IDS, load_claim
from theory_checks.claims.evidence import enumeration, exact, trials
from theory_checks.claims.objective import d_lin
from theory_checks.claims.page import Catalogue, markdown_page
from theory_checks.claims.small_laws import best_of, label_grid


@cache
def result_of(claim_id):
    return load_claim(claim_id)()


def with_extra_rows_at_random(risks, v, rank):
    phi, w = decompose(risks, v, rank)
    phi[1:] = np.random.default_rng(0).normal(size=phi[1:].shape)
    return phi, w


def absolute_error_optima(counts):
    return best_of(label_grid(counts), lambda guess: sum(n * abs(guess - y) for y, n in enumerate(counts)))


def example_2_4_with(**parameters):
    model = ci.example("example-2.4")
    return replace(model, environments={"a": model.sem, "b": model.sem.with_parameters(**parameters)})


# A broken hypothesis or a wrong formula for each claim, and the part of its evidence that must notice.
BREAKAGES = {
    "example-2.1": ({"betas": (10, 20, 30)}, "counterexamples"),
    "proposition-2.1": ({"solve": lambda risks, baselines: np.ones(risks.dimension)}, "support"),
    "kl-robustness": ({"radius": 0.5}, "counterexamples"),
    "example-2.4": ({"model": example_2_4_with(mu=3, beta=20)}, "counterexamples"),
    "observation-3.1": ({"counts": ((1, 1, 0), (0, 2, 0))}, "counterexamples"),
    "regressions-3.1": ({"sem": ci.example("example-2.4").sem.scale(Y=2)}, "support"),
    "theorem-3.2": ({"least_loss": -20}, "support"),
    "d-dist": ({"sem": ci.example("example-2.1").sem.replace(X2="beta * X1 + Normal(0, 1)")}, "support"),
    "d-lin": ({"factor": 2}, "support"),
    "theorem-3.3": ({"construct": with_extra_rows_at_random}, "support"),
    "solution-dimension": ({"excess": 1}, "support"),
    "minibatch-penalty": ({"sizes": (1,)}, "counterexamples"),
    "minimax": ({"spreads": [(0, 1)]}, "support"),
    "theorem-3.8": ({"qualifies": lambda model, rank: True, "environments_per_dimension": 1}, "support"),
    "theorem-3.9": ({"least_noise": 0, "most_noise": 0}, "support"),
    "overparameterized": ({"slopes": (10, 10)}, "support"),
    "theorem-a.1": ({"mechanisms": [((0, 0, 4, 4), (0, 0, 4, 4))]}, "support"),
    "theorem-a.2": ({"shortfall": 1}, "support"),
    "theorem-a.4": ({"training": ((1, 10), (1, 20))}, "counterexamples"),
    "domain-adaptation": ({"target": Fraction(3, 5)}, "support"),
    "conditional-adaptation": ({"noise": 0}, "support"),
    "meta-learning-bound": ({"coins": (sympy.Rational(1, 4),) * 2}, "counterexamples"),
    "adaptation-bound": ({"distance_weight": 0}, "support"),
    "penalty-limit": ({"penalties": (0.01, 0.1, 1)}, "support"),
    "quadratic-target": ({"centre": 1}, "counterexamples"),
    "discriminator": ({"share_of_l1": Fraction(1)}, "support"),
    "fairness": ({"odds_labels": (0,)}, "support"),
    "stable-correlation": ({"optima": absolute_error_optima}, "support"),
}


@pytest.mark.parametrize("claim_id", CLAIM_IDS)
def test_each_check_reaches_its_documented_verdict(claim_id):
    result = result_of(claim_id)
    assert result.claim.id == claim_id
    assert result.is_as_documented, result
    assert result.findings.support
    assert bool(result.findings.counterexamples) != result.holds_as_printed


@pytest.mark.parametrize("claim_id", CLAIM_IDS)
def test_each_check_can_fail(claim_id):
    changes, part = BREAKAGES[claim_id]
    result = load_claim(claim_id)(**changes)
    assert not all(evidence.is_confirmed for evidence in getattr(result.findings, part))
    assert not result.is_as_documented
    assert "NOT CONFIRMED" in repr(result)


def test_the_verdict_follows_the_evidence_in_both_directions():
    assert not load_claim("d-lin")(factor=2).holds_as_printed
    assert load_claim("minibatch-penalty")(sizes=(1,)).holds_as_printed


def test_nothing_is_confirmed_by_no_cases_or_by_a_missing_number():
    assert not any(
        item.is_confirmed for item in (enumeration("", []), trials("", []), trials("", [0, np.nan]))
    )


def test_each_claim_gets_its_known_grade():
    grades = {
        "holds as printed": "proposition-2.1 adaptation-bound regressions-3.1 theorem-3.2 d-lin "
        "penalty-limit theorem-3.3 stable-correlation minimax theorem-a.1 discriminator fairness",
        "not refuted": "overparameterized",
        "slip": "domain-adaptation conditional-adaptation d-dist minibatch-penalty theorem-3.8",
        "missing condition": "example-2.1 kl-robustness example-2.4 observation-3.1 solution-dimension "
        "quadratic-target theorem-a.2 theorem-a.4",
        "error": "meta-learning-bound theorem-3.9",
    }
    expected = {name: grade for grade, names in grades.items() for name in names.split()}
    assert {name: result_of(name).grade for name in CLAIM_IDS} == expected
    for result in map(result_of, CLAIM_IDS):
        assert all(evidence.grade for evidence in result.findings.counterexamples)
        assert bool(result.claim.gist) == bool(result.claim.correction)


def test_only_a_comparison_of_expressions_is_a_symbolic_identity():
    x = sympy.Symbol("x")
    found = exact("", ((x + 1) ** 2, x**2 + 2 * x + 1)), exact("", (sympy.Rational(2, 4), Fraction(1, 2)))
    assert [(item.kind, item.is_confirmed) for item in (*found, exact("", given=x.is_positive))] == [
        ("symbolic identity", True),
        ("exact calculation", True),
        ("exact calculation", False),
    ]


def test_the_rival_of_theorem_a_4_is_invariant_in_samples_too():
    sem = ci.example("example-2.1").sem
    for sd, beta in (1, 0), (2, 1):
        rows = ci.sample(sem.scale(X1=sd).with_parameters(beta=beta), n=100_000, random_state=0)
        feature = rows["X1"] + rows["X2"]
        assert np.polyfit(feature, rows["Y"], 3) == pytest.approx([0, 0, 0.5, 0], abs=0.015)


def test_theorem_a_2_has_no_counterexample_with_enough_environments():
    assert load_claim("theorem-a.2")(too_few=3).holds_as_printed


def test_the_docs_page_is_the_output():
    page = (Path(__file__).parents[3] / "docs" / "claims.md").read_text(encoding="utf-8")
    assert page == markdown_page([*map(result_of, CLAIM_IDS)]) + "\n", (
        "causalinv verify --markdown > docs/claims.md"
    )


def test_the_page_gives_all_the_evidence_on_request():
    results = [result_of("minibatch-penalty")]
    brief, full = markdown_page(results), markdown_page(results, has_details=True)
    assert "200/9" in brief and "**Limits.**" not in brief and "**Limits.**" in full


def test_the_verdicts_come_first_and_the_evidence_on_request(cli):
    results = Catalogue(map(result_of, CLAIM_IDS))
    assert "The sum lacks a factor 1/b" in repr(results)
    assert "Hypotheses" not in repr(results)
    assert repr(results.summary(details=True)).count("Hypotheses:") == len(CLAIM_IDS)
    run = cli("verify", "regressions-3.1", "Minibatch-Penalty")
    assert run.status == 0
    assert run.out.index("2 of 2 checks reached their documented verdicts") < run.out.index("Slip: ")


def test_verify_prints_json(cli):
    [entry] = json.loads(cli("verify", "minibatch-penalty", "--json").out)
    assert (entry["grade"], entry["holds_as_printed"], entry["correction_holds"]) == ("slip", False, True)
    assert (entry["support"][0]["kind"], entry["support"][0]["count"]) == ("exact enumeration", 3)


def test_verify_exits_with_1_when_the_package_gets_a_formula_wrong(cli, monkeypatch):
    monkeypatch.setattr(d_lin, "d_lin", lambda risks, phi, w: np.ones(1))
    run = cli("verify", "d-lin")
    assert run.status == 1
    assert "NOT AS DOCUMENTED" in run.out


def test_verify_checks_a_model(cli):
    run = cli("verify", "--model", "example-2.1", "--json")
    statuses = {check["id"]: check["status"] for check in json.loads(run.out)["checks"]}
    assert (run.status, statuses["theorem-3.8"], statuses["assumption-a.3"]) == (0, "checked", "not covered")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["theorem-33"], "Did you mean 'theorem-3.3'"),
        (["d-lin", "--model", "chain"], "take no claims"),
        (["--target", "Y"], "needs --model"),
        (["--model", "missing.toml"], "missing.toml"),
    ],
)
def test_verify_names_bad_arguments(cli, arguments, message):
    run = cli("verify", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err

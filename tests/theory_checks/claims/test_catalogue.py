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
from theory_checks.claims.evidence import enumeration, trials
from theory_checks.claims.objective import d_lin
from theory_checks.claims.page import markdown_page
from theory_checks.claims.small_laws import best_of, label_grid
from theory_checks.model_checks import causality_conditions


@cache
def result_of(claim_id):
    return load_claim(claim_id)()


def with_extra_rows_at_random(risks, v, rank):
    phi, w = decompose(risks, v, rank)
    phi[1:] = np.random.default_rng(0).normal(size=phi[1:].shape)
    return phi, w


def with_invariance_taken_for_granted(*arguments):
    found = causality_conditions(*arguments)
    return replace(found, invariant=True, agree=found.causal and found.minimax)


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
    "minimax": ({"steady_noise": "X1 * N"}, "support"),
    "theorem-3.8": ({"qualifies": lambda model, rank: True, "environments_per_dimension": 1}, "support"),
    "theorem-3.9": ({"least_noise": 0, "most_noise": 0}, "support"),
    "overparameterized": ({"slopes": (10, -10)}, "support"),
    "theorem-a.1": ({"conditions": with_invariance_taken_for_granted}, "support"),
    "theorem-a.2": ({"shortfall": 1}, "support"),
    "theorem-a.4": ({"model": example_2_4_with(mu=3, beta=20)}, "counterexamples"),
    "domain-adaptation": ({"target": Fraction(3, 5)}, "support"),
    "conditional-adaptation": ({"noise": 0}, "support"),
    "meta-learning-bound": ({"coins": (sympy.Rational(1, 4),) * 2}, "counterexamples"),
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


def test_each_claim_reaches_its_known_verdict():
    true = [
        "regressions-3.1",
        "proposition-2.1",
        "theorem-3.2",
        "d-lin",
        "theorem-3.3",
        "theorem-a.1",
        "theorem-a.2",
        "stable-correlation",
    ]
    false = [
        "example-2.1",
        "example-2.4",
        "kl-robustness",
        "observation-3.1",
        "d-dist",
        "solution-dimension",
        "minibatch-penalty",
        "minimax",
        "theorem-3.8",
        "theorem-3.9",
        "theorem-a.4",
        "domain-adaptation",
        "conditional-adaptation",
        "meta-learning-bound",
        "overparameterized",
    ]
    expected = dict.fromkeys(true, True) | dict.fromkeys(false, False)
    assert {name: result_of(name).holds_as_printed for name in CLAIM_IDS} == expected


def test_the_docs_page_is_the_output():
    page = (Path(__file__).parents[3] / "docs" / "claims.md").read_text(encoding="utf-8")
    assert page == markdown_page([*map(result_of, CLAIM_IDS)]) + "\n", (
        "causalinv verify --markdown > docs/claims.md"
    )


def test_verify_prints_text_and_json(cli):
    text = cli("verify", "regressions-3.1", "Minibatch-Penalty")
    assert text.status == 0
    assert "2 of 2 checks reached their documented verdicts" in text.out
    [entry] = json.loads(cli("verify", "overparameterized", "--json").out)
    assert (entry["id"], entry["holds_as_printed"], entry["correction_holds"]) == (
        "overparameterized",
        False,
        True,
    )
    assert (entry["support"][0]["kind"], entry["support"][0]["count"]) == ("numerical trials", 50)


def test_verify_exits_with_1_when_the_package_gets_a_formula_wrong(cli, monkeypatch):
    monkeypatch.setattr(d_lin, "d_lin", lambda risks, phi, w: np.ones(1))
    run = cli("verify", "d-lin")
    assert run.status == 1
    assert "NOT AS DOCUMENTED" in run.out


def test_verify_checks_a_model(cli):
    run = cli("verify", "--model", "example-2.1", "--json")
    statuses = {check["id"]: check["status"] for check in json.loads(run.out)["checks"]}
    assert (run.status, statuses["theorem-3.8"], statuses["theorem-3.9"]) == (0, "checked", "not covered")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["theorem-33"], "Did you mean 'theorem-3.3'"),
        (["d-lin", "--model", "chain"], "takes no claims"),
        (["--target", "Y"], "need --model"),
        (["--model", "missing.toml"], "missing.toml"),
    ],
)
def test_verify_names_bad_arguments(cli, arguments, message):
    run = cli("verify", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalinv as ci
from causalinv.core.neighbours import with_neighbours
from causalinv.data import as_table
from theory_checks import (
    LogisticRisks,
    QuadraticRisks,
    check_data,
    check_predictor,
    check_representation,
    invariant_predictors,
    search_predictors,
)
from theory_checks.problems.of_data import table_problem
from theory_checks.sampling_error import CentredRisks, gradient_covariances

EXAMPLE = ci.example("example-2.1")


def from_moments(rows, seed):
    return QuadraticRisks.from_moments(ci.Moments.from_frame(EXAMPLE.sample(rows, seed), "environment"), "Y")


def test_a_large_sample_of_example_2_1_has_the_populations_solutions():
    risks = from_moments(100_000, 0)
    assert check_predictor(risks, [1, 0]).ranks == range(1, 2) and check_representation(risks, [[1, 0]])
    assert not check_predictor(risks, [0.98, 0]) and not check_representation(risks, np.eye(2))
    found = invariant_predictors(risks)
    truths = np.array([[-133 / 167, 10 / 167], [0, 0], [1, 0]])
    assert not found.is_complete and all(map(type(found.regions[0]).holds, found.regions, truths))
    assert (
        len(found.regions) == 3 and np.ptp([found.regions[2].low, found.regions[2].high], axis=0).max() < 0.05
    )
    bare = invariant_predictors(risks.second_moments, risks.cross_moments)
    assert not bare.is_complete and "a sample's" in bare.method


def test_the_ranges_match_a_grid_of_tests():
    risks = from_moments(4500, 1)
    region = invariant_predictors(risks).regions[-1]
    grid = np.stack(np.meshgrid(np.linspace(0.7, 1.3, 41), np.linspace(-0.03, 0.03, 41)), axis=-1).reshape(
        -1, 2
    )
    accepted = grid[[bool(check_predictor(risks, v)) for v in grid]]
    assert (
        np.abs([accepted.min(axis=0) - region.low, accepted.max(axis=0) - region.high]) < [0.03, 0.003]
    ).all()


def test_rows_keep_the_level_when_the_noise_grows_with_the_cause():
    sem = EXAMPLE.sem.replace(Y="X1 + Normal(0, abs(X1))")
    frames = (ci.sample([sem, sem.scale(X1=2)], 300, seed) for seed in range(200))
    tables = [as_table(frame, "Y", "environment") for frame in frames]
    rejected = [not check_predictor(CentredRisks(table), [1, 0]) for table in tables]
    assert 0.005 < np.mean(rejected) < 0.09


@pytest.mark.parametrize("spread", ["abs(X1)", "X1**2"])
def test_moments_alone_leave_growing_noise_undecided_and_do_not_reject(spread):
    sem = EXAMPLE.sem.replace(Y=f"X1 + Normal(0, {spread})")
    frames = (ci.sample([sem, sem.scale(X1=2)], 300, seed) for seed in range(100))
    risks = [QuadraticRisks.from_moments(ci.Moments.from_frame(f, "environment"), "Y") for f in frames]
    checks = [check_predictor(each, [1, 0]) for each in risks]
    assert np.mean([not check for check in checks]) <= 0.05 < np.mean([c.is_undecided for c in checks])
    assert all(check_representation(each, [[1, 0]]) for each in risks[:20])
    assert "Undecided" in repr(next(check for check in checks if check.is_undecided))


def test_a_report_on_moments_says_undecided_where_rows_accept():
    sem = EXAMPLE.sem.replace(Y="X1 + Normal(0, abs(X1))")
    frames = (ci.sample([sem, sem.scale(X1=2)], 300, seed) for seed in range(12))
    verdicts = set()
    for frame in frames:
        sources = (frame, "Y", "environment"), (ci.Moments.from_frame(frame, "environment"), "Y")
        verdicts.add(tuple(check_data(*s, reference=[1, 0], time_limit=0).tests[1].verdict for s in sources))
    assert ("accepted", "undecided") in verdicts and all(verdict != "rejected" for _, verdict in verdicts)


def test_a_sample_under_logistic_loss():
    model = ci.example("rosenfeld")
    sems = [
        *model.environments.values(),
        *(model.sem.with_parameters(mu1=a, mu2=b) for a, b in ((-1, 0), (0, -2))),
    ]
    parts = [sem.sample_array(1000, seed) for seed, sem in enumerate(sems)]
    risks = LogisticRisks([part[:, 1:] for part in parts], [part[:, 0] > 0 for part in parts])
    found = search_predictors(risks)
    assert len(found.points) == 2 and found.regions[1].holds(np.array([2, 0, 0]))
    assert check_predictor(risks, [2, 0, 0]) and not check_predictor(risks, [2, 0.5, 0])


def test_logistic_loss_keeps_the_level_when_mistakes_are_rare():
    def is_rejected(rng):
        parts = [sem.sample_array(100, rng) for sem in ci.example("rosenfeld").environments.values()]
        risks = LogisticRisks([part[:, 1:] for part in parts], [part[:, 0] > 0 for part in parts])
        return not check_predictor(risks, [2, 0, 0])

    assert np.mean([*map(is_rejected, np.random.default_rng(0).spawn(400))]) < 0.07


def test_a_bad_level_is_refused():
    with pytest.raises(ci.InputError, match="alpha"):
        check_predictor(from_moments(20, 0), [1, 0], alpha=5)


def three_series(seed):
    generator, sites = np.random.default_rng(seed), []
    for site, slope in enumerate([1, 2, -1]):
        x, noise, own = lfilter([0.6], [1, -0.8], generator.normal(size=(3, 600)))
        sites.append(pd.DataFrame({"X": x, "Z": slope * (x + noise) + own, "Y": x + noise, "site": site}))
    return pd.concat(sites, ignore_index=True)


def test_the_test_keeps_its_level_on_time_series():
    tables = (with_neighbours(as_table(three_series(seed), "Y", "site")) for seed in range(60))
    assert sum(not check_predictor(table_problem(table).risks, [1, 0]) for table in tables) <= 6
    assert "count as one" in str(check_data(three_series(0), "Y", "site").summary())


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_copies_of_a_row_in_one_cluster_add_no_evidence(loss):
    rows = EXAMPLE.sample(300, 0).assign(Y=lambda frame: frame["Y"] > 0)
    copies = rows.loc[rows.index.repeat(5)]
    once = table_problem(as_table(rows, "Y", "environment"), loss)
    often = table_problem(as_table(copies, "Y", "environment", clusters=copies.index.to_numpy()), loss)
    covariances = (gradient_covariances(each.risks, once.pooled) for each in (once, often))
    assert next(covariances) == pytest.approx(next(covariances), rel=0.02)


def test_survey_weights_are_refused_rather_than_ignored():
    rows = EXAMPLE.sample(50, 0)
    with pytest.raises(ci.InputError, match="cannot allow for sample_weight"):
        check_data(as_table(rows, "Y", "environment", sample_weight=np.linspace(1, 2, len(rows))))

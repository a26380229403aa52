"""The rows per environment at which a study succeeds with a given probability, found by simulating it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from causalinv._support.arrays import Floats
from causalinv._support.errors import InputError
from causalinv.core.moments import Moments
from causalinv.core.precision import POPULATION_ROWS, sample_sizes
from causalinv.core.table import Table
from causalinv.sem import Model, population
from causalinv.sem.equations.expressions import Name
from theory_checks.algebra.deadline import Deadline
from theory_checks.decomposition import without_round_off
from theory_checks.design.for_icp import icp_test
from theory_checks.findings import show_vector
from theory_checks.problems.exact_inputs import observed_parents, predictors_of, target_of
from theory_checks.problems.mixtures import is_gaussian
from theory_checks.problems.of_data import table_problem
from theory_checks.problems.of_model import mean_terms, model_losses, model_problem, sampled_table
from theory_checks.problems.problem import INTERCEPT, Problem
from theory_checks.sampling_error import gradient_covariances, orthogonality_pvalue, row_counts
from theory_checks.solutions.descent import search_basis
from theory_checks.solutions.regions import Statistic

_RUNS = 600
_FEWEST_RUNS = 40
_MOST_DRAWN_CELLS = 4_000_000
# From so many rows on, a Gaussian model's Moments are drawn in their place.
_ROWS_FOR_MOMENTS, _MOST_ROWS = 2000, 10**8
# Without exact moments, so many rows stand in for the population.
_LIMIT_ROWS = {"squared": 50_000, "logistic": 5000}
# ICP's work doubles with each predictor, and it runs hundreds of times. The "mean" test is the slower.
_MOST_SEARCHED = {"robust": 18, "mean": 8}


class RowsNeeded(NamedTuple):
    """The size of a study.

    Attributes
    ----------
    success
        What counts as success, or why there is no number.
    rows
        Rows in each environment, old and new; or None if no number was found.
    power, error
        The probability of success with that many, and the standard error of the simulation behind it.
    rival
        The weights of the predictor that must be rejected, where that is what counts.
    """

    success: str
    rows: int | None = None
    power: float | None = None
    error: float | None = None
    rival: tuple[float, ...] | None = None


def rows_for_icp(
    model: Model, power: float, alpha: float, rng: np.random.Generator, deadline: Deadline
) -> RowsNeeded:
    """Success is that ICP names every observed parent."""
    from causalinv.icp.discovery import discover

    test, parents, target = icp_test(model), set(observed_parents(model)), target_of(model)
    terms, predictors = mean_terms(model.sem, target), predictors_of(model)
    if "logistic" not in model_losses(model) and not all(isinstance(term, Name) for term in terms or [None]):
        return RowsNeeded("The target is not linear in its parents, so ICP needs a nonlinear model.")
    success = f'ICP with test "{test}" at level {alpha:g} names every parent'
    searched = list(predictors)
    if len(predictors) > (most := max(_MOST_SEARCHED[test], len(parents))):
        steps = nx.shortest_path_length(nx.moral_graph(model.sem.graph), target)
        searched.sort(key=lambda name: (name not in parents, steps.get(name, math.inf)))
        del searched[most:]
        success += f", among the {most} predictors nearest to the target in the graph"

    def succeeds(table: Table) -> bool:
        table = table if len(searched) == len(predictors) else table.derive(predictors=searched)
        return parents <= set(discover(table, alpha=alpha, test=test, n_jobs=1).causes)

    return _rows_needed(succeeds, success, model, power, rng, deadline, needs_no_rows=test == "robust")


def rows_for_irm(
    model: Model, power: float, alpha: float, rng: np.random.Generator, deadline: Deadline
) -> RowsNeeded:
    """Success is that the test of invariance rejects the rival that is the hardest to reject."""
    stated = model_problem(model, time_limit=deadline.remaining)
    if stated.causal is None:
        return RowsNeeded("There is no reference predictor whose rivals could be tested.")
    limit = large = sampled_table(model, _LIMIT_ROWS[stated.loss], rng)
    if stated.loss == "squared" and all(sem.is_linear for sem in model.environments.values()):
        limit = Table.from_moments(_population(model), target_of(model))
    weights = [w for name, w in zip(stated.predictors, stated.causal, strict=True) if name != INTERCEPT]
    rival = _hardest_rival(table_problem(limit, stated.loss, weights), rng, deadline.share(0.3))
    if rival is None:
        return RowsNeeded(f"No predictor beats {stated.noun}, so there is none to reject.")
    # Drawn Moments stand for a study that has its rows, so they get the variances that rows show.
    by_rows = table_problem(large, stated.loss).risks
    spreads = gradient_covariances(by_rows, rival) * row_counts(by_rows)[:, None, None]

    def succeeds(table: Table) -> bool:
        risks, rows = table_problem(table, stated.loss).risks, sample_sizes(table.moments)[0]
        covariances = gradient_covariances(risks, rival) if table.has_rows else spreads / rows
        return orthogonality_pvalue(risks, rival, rival[None], covariances) < alpha

    success = (
        f"the test of invariance at level {alpha:g} rejects v = {show_vector(rival.tolist())}. That is the "
        f"most nearly invariant predictor with half the pooled fit's gain over {stated.noun}"
    )
    return _rows_needed(succeeds, success, model, power, rng, deadline)._replace(rival=tuple(rival.tolist()))


def _hardest_rival(problem: Problem, rng: np.random.Generator, deadline: Deadline) -> Floats | None:
    from scipy.optimize import minimize

    risks, pooled = problem.risks, problem.pooled
    level, floor = risks.values(problem.causal).sum(), risks.values(pooled).sum()
    if level - floor <= (1e-3 if problem.is_sample else 1e-9) * risks.values(0 * pooled).sum():
        return None
    risks.counts = np.ones(len(problem.environments))
    basis = search_basis(risks)
    # In these units, the predictors that gain enough fill about the unit ball around the pooled fit.
    curvature = np.trace(basis.T @ risks.hessian(pooled, risks.counts) @ basis) / basis.shape[1]
    basis = basis * np.sqrt((level - floor) / curvature)

    def distance(y: Floats) -> tuple[float, Floats]:
        (z,), (slopes,) = Statistic(risks)((pooled + basis @ y)[None])
        return math.log(z @ z + 1e-12), 2 * z @ slopes @ basis / (z @ z + 1e-12)

    gain = {
        "type": "ineq",
        "fun": lambda y: (level - risks.evaluate(pooled + basis @ y)[0].sum()) / (level - floor) - 0.5,
        "jac": lambda y: -risks.evaluate(pooled + basis @ y)[1].sum(axis=0) @ basis / (level - floor),
    }
    towards = np.linalg.lstsq(basis, problem.causal - pooled)[0]
    starts = [0 * towards, 0.7 * towards, *rng.normal(size=(8, len(towards))) / len(towards) ** 0.5]
    in_time = (y for y in starts if deadline.remaining)
    ends = [minimize(distance, y, (), "SLSQP", True, constraints=gain, tol=1e-4).x for y in in_time]
    ends = [y for y in (*ends, starts[0]) if gain["fun"](y) > -1e-3]  # type: ignore[operator]
    rival = pooled + basis @ min(ends, key=lambda y: distance(y)[0])
    return without_round_off(risks, rival)


def _population(model: Model) -> Moments:
    return population([*model.environments.values()]).select([*predictors_of(model), target_of(model)])


def _drawn_moments(exact: Moments, rows: int, rng: np.random.Generator) -> Moments:
    """The Moments of so many Gaussian rows per environment, at a cost that is the same for any number."""
    from scipy.stats import wishart

    variances, axes = np.linalg.eigh(exact.covariances)
    roots, (count, width) = axes * np.sqrt(np.maximum(variances, 0))[:, None], variances.shape
    means = exact.means + (roots @ rng.normal(size=(count, width, 1)))[..., 0] / rows**0.5
    scatters = roots @ wishart.rvs(rows - 1, np.eye(width), count, rng) @ roots.mT
    # Tests take a population for so many rows per unit of count, and ask no rows of it to show heavy tails.
    counts = np.full(count, rows / POPULATION_ROWS)
    return replace(exact, counts=counts, means=means, scatters=scatters / POPULATION_ROWS)


def _rows_needed(
    trial: Callable[[Table], bool],
    success: str,
    model: Model,
    power: float,
    rng: np.random.Generator,
    deadline: Deadline,
    needs_no_rows: bool = True,
) -> RowsNeeded:
    """Double the rows until the study usually succeeds, and refine that by Robbins and Monro's method."""
    sems = model.environments.values()
    exact = _population(model) if needs_no_rows and all(map(is_gaussian, sems)) else None
    fewest = max(20, 2 * len(model.sem.observed))
    drawn = max(_MOST_DRAWN_CELLS // (len(sems) * len(model.sem.nodes)), fewest)
    most = drawn if exact is None else _MOST_ROWS
    refusals: list[InputError] = []

    def succeeds(rows: float) -> bool:
        refusals.clear()
        try:
            if exact is None or rows < _ROWS_FOR_MOMENTS:
                return trial(sampled_table(model, round(rows), rng))
            return trial(Table.from_moments(_drawn_moments(exact, round(rows), rng), target_of(model)))
        except InputError as error:  # a small sample may lack a class, or separate them
            refusals.append(error)
            return False

    rows = float(fewest)
    while not any(all(succeeds(rows) for _ in range(3)) for _ in range(2)):
        if rows >= most or not deadline.remaining:
            tried = f"With {rows:,.0f} rows in each environment, the most that were tried,"
            return RowsNeeded(str(refusals[0]) if refusals else f"{tried} it is not usual that {success}.")
        rows = min(2 * rows, most)
    path: list[float] = []
    outcomes = []
    while len(path) < _RUNS and deadline.remaining:
        path.append(math.log(rows))
        outcomes.append(succeeds(rows))
        step = 3 * (power - outcomes[-1]) / (len(path) + 10) ** 0.67
        rows = min(max(rows * math.exp(step), fewest), most)
    if len(path) < _FEWEST_RUNS:
        return RowsNeeded("The time ran out before the study was simulated often enough.")
    # The mean of the later steps is the most precise estimate (Polyak and Juditsky, 1992).
    settled = len(path) // 8
    rows, seen = math.exp(np.mean(path[settled:])), float(np.mean(outcomes[settled:]))
    error = math.sqrt(power * (1 - power) / (len(path) - settled))
    if seen < power - 3 * error:
        return RowsNeeded(f"With {rows:,.0f} rows each, only in {seen:.0%} of studies {success}.")
    # At the fewest rows that make sense, the power may be higher than was asked.
    return RowsNeeded(success, math.ceil(rows), round(seen, 2) if seen > power + error else power, error)

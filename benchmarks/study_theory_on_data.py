"""The level, power and coverage of the tests on samples: ``python -m benchmarks.study_theory_on_data``."""

import numpy as np

import causalinv as ci
from causalinv.data import as_table
from theory_checks import QuadraticRisks, check_predictor, search_predictors
from theory_checks.problems.of_data import SeparationError, table_problem

_SEED = 90_000
_RUNS = 500
_SEARCHES = 10


def models() -> dict[str, tuple[ci.Model, str, list[float]]]:
    """Each model with a loss and its true invariant predictor."""
    example = ci.example("example-2.1")

    def with_target(equation: str) -> ci.Model:
        return ci.Model(example.sem, [sem.replace(Y=equation) for sem in example.environments.values()], "Y")

    return {
        "Example 2.1": (example, "squared", [1, 0]),
        "Example 2.4": (ci.example("example-2.4"), "squared", [1, 0]),
        "t(3) noise": (with_target("X1 + StudentT(3)"), "squared", [1, 0]),
        "Skewed noise": (with_target("X1 + Exponential(1) - 1"), "squared", [1, 0]),
        "Noise grows with X1": (with_target("X1 + Normal(0, abs(X1))"), "squared", [1, 0]),
        "Noise grows with X1²": (with_target("X1 + Normal(0, X1**2)"), "squared", [1, 0]),
        "Rosenfeld, logistic": (ci.example("rosenfeld"), "logistic", [2, 0, 0, 0]),
    }


def main() -> None:
    print("true predictor rejected (rows; Moments alone), undecided, pooled fit (both), ranges cover")
    for name, (model, loss, truth) in models().items():
        for rows in (100, 1000, 100_000) if name == "Example 2.1" else (100, 1000):
            outcomes, covered = [], []
            for run in range(_RUNS if rows < 100_000 else _RUNS // 2):
                table = as_table(model.sample(rows, _SEED + run), "Y", "environment")
                try:
                    problem = table_problem(table, loss)
                except SeparationError:  # A small sample may separate the classes, and is then refused.
                    continue
                bare = QuadraticRisks.from_moments(table.moments, "Y") if loss == "squared" else problem.risks
                checks = [
                    check_predictor(r, v) for v in (truth, problem.pooled) for r in (problem.risks, bare)
                ]
                outcomes.append([*(not check for check in checks), checks[1].is_undecided])
                if run < _SEARCHES and loss == "squared":
                    covered.append(
                        any(r.holds(np.array(truth)) for r in search_predictors(problem.risks).regions)
                    )
            level, bare_level, power, bare_power, undecided = np.mean(outcomes, axis=0)
            coverage = f"{np.mean(covered):.0%}" if covered else "-"
            figures = f"{level:.1%}; {bare_level:.1%}, {undecided:.1%}, {power:.1%}; {bare_power:.1%}"
            figures += f", {coverage}"
            print(f"{name}, {rows:,} ({len(outcomes):,} samples): {figures}", flush=True)


if __name__ == "__main__":
    main()

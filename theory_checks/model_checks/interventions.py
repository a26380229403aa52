"""Definition 3.6: whether each environment is a valid intervention."""

from collections.abc import Hashable
from dataclasses import dataclass

from causalinv.output.summary import Grid
from causalinv.sem import Model, Validity
from theory_checks.algebra.deadline import Deadline
from theory_checks.findings import ANSWERS, MOST_ROWS, TIME_LIMIT, Finding, first_rows, show_set, time_limited
from theory_checks.problems.exact_inputs import target_of
from theory_checks.problems.structure import changed_variables


@dataclass(frozen=True, eq=False, repr=False)
class EnvironmentValidity(Finding):
    """Which environments keep E[target | parents], with a finite variance about it.

    Attributes
    ----------
    validity
        Each environment's verdict and reasons.
    intervened
        The variables whose equations each environment changes.
    all_valid
        Whether every environment was shown to be valid.
    """

    heading = "Valid interventions (Definition 3.6)"

    validity: dict[Hashable, Validity]
    intervened: dict[Hashable, tuple[str, ...]]
    all_valid: bool

    def blocks(self) -> list[str | Grid]:
        flawed = [f"Environment {label}: {found}" for label, found in self.validity.items() if not found]
        rows = [[str(e), show_set(self.intervened[e]), ANSWERS[v.valid]] for e, v in self.validity.items()]
        verdict = flawed[:MOST_ROWS] or ["Every environment is a valid intervention."]
        return [*verdict, *first_rows(["Environment", "Intervenes on", "Valid"], rows)]


@time_limited
def check_environments(model: Model, *, time_limit: float = TIME_LIMIT) -> EnvironmentValidity:
    """Check each of a model's environments against Definition 3.6, for its target."""
    target, base, deadline = target_of(model), model.sem, Deadline(time_limit)
    validity, intervened = {}, {}
    for label, sem in deadline.watch(model.environments.items()):
        validity[label], intervened[label] = base.validity(sem, target), changed_variables(base, sem)
    return EnvironmentValidity(validity, intervened, all(validity.values()))

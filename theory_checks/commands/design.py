"""``causalinv design``: which further environments to run, and with how many rows."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from causalinv._support.errors import InputError, quote
from causalinv.output.files import to_json

Names = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def design(
    model: str,
    /,
    *,
    allow: Names = None,
    goal: Literal["icp", "irm", "general-position"] = "icp",
    at_once: int | None = None,
    rank: int = 1,
    power: float = 0.8,
    alpha: float = 0.05,
    target: str | None = None,
    loss: Literal["squared", "logistic"] | None = None,
    reference: Names = None,
    time_limit: float = 30.0,
    seed: int = 0,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    json: bool = False,
) -> None:
    """Find the fewest further environments that would reveal the causes, and the rows that each needs.

    Parameters
    ----------
    model
        A TOML or dagitty file, or an example's name such as example-2.1.
    allow
        The variables that an experiment can change. By default all predictors.
    goal
        That ICP names every parent, that IRM's only optimum is causal, or that general position holds.
    at_once
        The most variables that one environment may change. By default any number.
    rank
        The degree of general position.
    power
        The probability of success that the rows should give.
    alpha
        The level of the study's tests.
    target
        The variable to predict, if the model names none.
    loss
        IRM's loss. By default the model's own, or else squared.
    reference
        The predictor that IRM should find, if not the causal one: its variables, or a weight per predictor.
    time_limit
        Seconds of processor time.
    seed
        Seeds the sizes and signs of the changes, and the simulation.
    output
        Write the model with the new environments to this .toml file, for verify --model or simulate.
    json
        Print the result as JSON.
    """
    from causalinv._support.parameters import check_whole
    from theory_checks.design.planning import design_environments
    from theory_checks.problems.of_model import as_model

    if output is not None and output.suffix.lower() != ".toml":
        raise InputError(f"The output's name must end in .toml, but is {quote(output.name)}.")
    if output is not None and output.exists() and Path(model).exists() and output.samefile(model):
        raise InputError(f"Writing {quote(output, 200)} would overwrite the model. Choose another name.")
    loaded = as_model(model, target=target, loss=loss, reference=reference)
    options: dict[str, Any] = {"goal": goal, "at_once": at_once, "rank": rank, "power": power, "alpha": alpha}
    seed = check_whole("seed", seed, 0)
    found = design_environments(loaded, allow, **options, time_limit=time_limit, random_state=seed)
    if is_written := output is not None and (found.status == "found" or bool(found.added)):
        found.model.save(output)
    print(to_json(found.to_dict()) if json else found.summary())
    if output is not None and not json:
        print(f"\nWrote {quote(output, 200)}." if is_written else "\nThere is no design to write.")

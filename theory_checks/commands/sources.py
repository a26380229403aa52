"""The options that name a model or a data set, which ``verify`` and ``figures`` share."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

from causalinv._support.errors import InputError
from causalinv.cli.data_options import DataOptions
from causalinv.data.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class _Choice:
    """A base of its own puts these first in the help.

    Parameters
    ----------
    model
        A model of your own: a TOML or dagitty file, or an example's name such as example-2.1.
    data
        Data of your own: files as for discover, or saved Moments. Name the --target and the --environment.
    loss
        By default the model's own, or else each that suits the target.
    reference
        The predictor to compare IRM's with: the variables that it uses, or a weight for each predictor.
        By default a model's causal predictor.
    """

    model: str | None = None
    data: list[Path] = field(default_factory=list)
    loss: Literal["squared", "logistic"] | None = None
    reference: list[str] | None = None


@Parameter(name="*", group="A model or data", consume_multiple=True, show_default=False)
@dataclass(frozen=True, kw_only=True)
class Source(ReadOptions, _Choice):
    """A model or a data set, if the command was given one."""

    def __post_init__(self) -> None:
        if self.model is not None and self.data:
            raise InputError("Give either --model or --data, not both.")
        if self.data and self.target is None:
            raise InputError("--data needs --target, the column to predict.")
        for option in fields(self) if not self.data else ():
            is_for_models = option.name in ("model", "target", "loss", "reference")
            if getattr(self, option.name) and not (is_for_models and self.model is not None):
                needed = "--model or --data" if is_for_models else "--data"
                raise InputError(f"--{option.name.replace('_', '-')} needs {needed}.")

    def __bool__(self) -> bool:
        return self.model is not None or bool(self.data)

    def read(self) -> Any:
        """The `Model`, with the options in place of its own settings; or the Table of the files."""
        from theory_checks.problems.of_model import as_model

        if self.model is not None:
            return as_model(self.model, target=self.target, loss=self.loss, reference=self.reference)
        reading = {option.name: getattr(self, option.name) for option in fields(DataOptions)}
        return DataOptions(**reading).read()


NO_SOURCE = Source()

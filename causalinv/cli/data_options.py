"""The options that say where a command's data are."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from causalinv.tables import Table


@Parameter(name="*")
@dataclass(frozen=True)
class DataOptions:
    """Where the data are.

    Parameters
    ----------
    data
        The table to read.
    target
        The column to explain.
    environment
        The column that says which site, batch or experiment a row is from.
    predictors
        The columns that may explain the target. By default, all others.
    """

    data: list[Path]
    _: KW_ONLY
    target: str
    environment: str
    predictors: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None

    def read(self) -> "Table":
        import pandas as pd

        from causalinv.tables import frame_table

        return frame_table(pd.read_csv(self.data[0]), self.target, self.environment, self.predictors)

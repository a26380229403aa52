"""A figure together with the numbers that it plots."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from causalinv.output.files import replacing
from causalinv.output.summary import Grid, Section, Summarised, Summary

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Drawing(Summarised):
    """A figure and the numbers that it plots.

    Attributes
    ----------
    figure, numbers
        A matplotlib figure, and a pandas data frame.
    """

    figure: "Figure"
    numbers: "pd.DataFrame"

    def save(self, folder: str | Path, name: str, formats: tuple[str, ...] = ("png",)) -> list[Path]:
        """Write the figure in each format and its numbers as CSV, and return the paths."""
        from causalinv.output.plots import save_figure

        *pictures, table = (Path(folder, f"{name}.{suffix}") for suffix in (*formats, "csv"))
        for picture in pictures:
            save_figure(self.figure, picture)
        with replacing(table) as scratch:
            self.numbers.to_csv(scratch, index=False, float_format="%.12g")
        return [*pictures, table]

    def summary(self) -> Summary:
        """The first of the numbers."""
        first = self.numbers.head(_ROWS_SHOWN)
        grid = Grid([*map(str, first.columns)], [*first.itertuples(index=False)])
        closing = f"These are {len(first)} of {len(self.numbers):,} rows. The picture is in .figure."
        return Summary([Section("The numbers of a figure", [grid, closing])])

"""The figures. Each public module here is one figure, and its ``draw()`` returns a `Drawing`."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from causalinv.output.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Drawing(NamedTuple):
    """A figure and the numbers that it plots."""

    figure: "Figure"
    numbers: "pd.DataFrame"

    def save(self, folder: Path, name: str, formats: tuple[str, ...] = ("png",)) -> list[Path]:
        """Write the figure in each format and its numbers as CSV, and return the paths."""
        from causalinv.output.plots import save_figure

        pictures, table = [folder / f"{name}.{suffix}" for suffix in formats], folder / f"{name}.csv"
        for picture in pictures:
            save_figure(self.figure, picture)
        with replacing(table) as scratch:
            self.numbers.to_csv(scratch, index=False, float_format="%.12g")
        return [*pictures, table]

"""``causalinv figures``: regenerate the figures, or draw the landscapes of a model or a data set."""

import ast
import pkgutil
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from causalinv._support.errors import InputError, unknown
from causalinv.output.summary import Grid, printable
from theory_checks import drawing
from theory_checks.commands.sources import NO_SOURCE, Source

Format = Literal["png", "pdf", "svg"]
Formats = Annotated[tuple[Format, ...], Parameter(name="--format", consume_multiple=True, show_default=False)]


def figures(
    *names: Annotated[str, Parameter(name="NAME")],
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("figures"),
    formats: Formats = ("png",),
    source: Source = NO_SOURCE,
    show_list: Annotated[bool, Parameter(name="--list")] = False,
) -> None:
    """Regenerate the figures, each with the numbers that it plots as a CSV file.

    With --model or --data, draw the landscapes of IRM's penalties for that instead.

    Parameters
    ----------
    names
        The figures to draw, such as figure-3.1. By default all of them.
    output
        The folder to write to.
    formats
        One or more picture formats. By default png.
    show_list
        Name and describe the figures, and draw nothing.
    """
    if show_list:
        rows = [[name, _description(module)] for name, module in figure_modules().items()]
        print(Grid(["Name", "Shows"], rows).text())
        return
    if source and names:
        raise InputError("Give either the names of figures, or --model or --data, not both.")
    for name, picture in _landscapes(source) if source else _named(names):
        print(*map(printable, picture.save(output, name, formats)), sep="\n", flush=True)


def figure_modules() -> dict[str, str]:
    """The public modules of `theory_checks.drawing` by figure name: figure_3_1 is "figure-3.1"."""
    modules = [module.name for module in pkgutil.iter_modules(drawing.__path__) if module.name[0] != "_"]
    return {re.sub(r"(?<=\d)_(?=\d)", ".", module).replace("_", "-"): module for module in sorted(modules)}


def _named(names: tuple[str, ...]) -> Iterator[tuple[str, drawing.Drawing]]:
    modules = figure_modules()
    spellings = {_plain(name): name for name in modules}
    if strangers := [name for name in names if _plain(name) not in spellings]:
        raise unknown("figure", strangers[0], modules)
    for name in dict.fromkeys(spellings[_plain(name)] for name in names or modules):
        yield name, import_module(f"{drawing.__name__}.{modules[name]}").draw()


def _landscapes(source: Source) -> Iterator[tuple[str, drawing.Drawing]]:
    from theory_checks.landscapes.landscape import line_landscape, plane_landscape
    from theory_checks.problems.of_data import SeparationError, table_losses
    from theory_checks.problems.of_model import model_losses

    subject = source.read()
    suitable = table_losses(subject) if source.data else model_losses(subject)
    stem = re.sub(r"(\.[A-Za-z]\w*){1,2}$", "", Path(source.model or source.data[0]).name)
    for place, loss in enumerate([source.loss] if source.loss else suitable):
        name = f"{stem}-{loss}" if place else stem
        options: dict[str, Any] = {"loss": loss, "reference": source.reference}
        try:
            line = line_landscape(subject, **options)
        except SeparationError as error:
            if not place:
                raise
            print(f"There is no landscape under {loss} loss. {error}")
            return
        yield f"{name}-landscape-line", line.draw()
        if line.risks.dimension > 1:
            yield f"{name}-landscape-plane", plane_landscape(subject, **options).draw()


def _plain(name: str) -> str:
    return re.sub(r"[-_.]", "-", name.casefold()).removeprefix("figure-")


def _description(module: str) -> str:
    # Read rather than imported, so that listing the figures loads none of what draws them.
    source = (Path(drawing.__path__[0]) / f"{module}.py").read_text(encoding="utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]

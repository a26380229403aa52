"""``causalinv figures``: regenerate the figures, or draw the landscapes of a model."""

import ast
import pkgutil
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from causalinv._support.errors import InputError, unknown
from causalinv.output.summary import Grid, printable
from theory_checks import drawing

Format = Literal["png", "pdf", "svg"]


def figures(
    *names: Annotated[str, Parameter(name="NAME")],
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("figures"),
    formats: Annotated[
        tuple[Format, ...], Parameter(name="--format", consume_multiple=True, show_default=False)
    ] = ("png",),
    model: str | None = None,
    target: str | None = None,
    show_list: Annotated[bool, Parameter(name="--list")] = False,
) -> None:
    """Regenerate the figures, each with the numbers that it plots as a CSV file.

    Parameters
    ----------
    names
        The figures to draw, such as figure-3.1. By default all of them.
    output
        The folder to write to.
    formats
        One or more picture formats. By default png.
    model
        Draw the penalty landscapes of this model instead: a TOML file, or an example's name.
    target
        The variable to predict, if the model names none.
    show_list
        Name and describe the figures, and draw nothing.
    """
    if show_list:
        rows = [[name, _description(module)] for name, module in figure_modules().items()]
        print(Grid(["Name", "Shows"], rows).text())
        return
    if model is None and target is not None:
        raise InputError("--target needs --model.")
    if model is not None and names:
        raise InputError("Give either the names of figures or --model, not both.")
    for name, picture in _named(names) if model is None else _landscapes(model, target):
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


def _landscapes(path: str, target: str | None) -> Iterator[tuple[str, drawing.Drawing]]:
    from theory_checks.landscapes.slices import line_landscape, plane_landscape

    stem = Path(path).name.removesuffix(".toml")
    line = line_landscape(path, target=target)
    yield f"{stem}-landscape-line", line.draw()
    if line.risks.dimension > 1:
        yield f"{stem}-landscape-plane", plane_landscape(path, target=target).draw()


def _plain(name: str) -> str:
    return re.sub(r"[-_.]", "-", name.casefold()).removeprefix("figure-")


def _description(module: str) -> str:
    # Read rather than imported, so that listing the figures loads none of what draws them.
    source = (Path(drawing.__path__[0]) / f"{module}.py").read_text(encoding="utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]

"""Write api.md, the API reference, from the docstrings of the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

PACKAGES = (
    "causalinv",
    "causalinv.neural",
    "causalinv.report",
    "theory_checks",
    "theory_checks.model_checks",
)
PAGE = Path(__file__).with_name("api.md")


def call(name: str, item: object) -> str:
    """A name with its parameters and their defaults, which read better without the annotations."""
    if inspect.isclass(item) and issubclass(item, Exception):
        return name
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name != "self"
    ]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def markdown(item: object) -> str:
    """A numpydoc docstring, with its sections as bold lines and their entries as a list."""
    lead, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(item) or "")
    parts = [lead]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.sub(r"(?m)^(\S.*)\n    ", r"- `\1`: ", body).replace("\n    ", "\n  ")
        parts.append(f"**{title}**\n\n{entries}")
    return "\n\n".join(parts)


def methods(kind: type) -> list[str]:
    """One line for each public method and property that this project defines."""
    lines = []
    for name, member in inspect.getmembers_static(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        function = getattr(member, "__func__", member)
        if name.startswith(("_", "set_")) or not owner.__module__.startswith(PACKAGES):
            continue
        if inspect.isfunction(function):
            shown = call(name, getattr(kind, name))
        elif isinstance(member, property) or hasattr(member, "attrname"):
            shown = name
        else:
            continue
        summary = " ".join((inspect.getdoc(getattr(kind, name)) or "").split("\n\n")[0].split())
        lines.append(f"- `{shown}`: {summary}".removesuffix(": "))
    return lines


def page() -> str:
    blocks, seen = ["# API reference", "Written from the docstrings by `make api`."], set()
    for package in PACKAGES:
        module = import_module(package)
        blocks.append(f"## {package}")
        for name in sorted(module.__all__, key=str.casefold):
            item = getattr(module, name)
            if not callable(item) or item in seen:
                continue
            seen.add(item)
            blocks += [f"### {name}", f"`{call(name, item)}`", markdown(item)]
            if inspect.isclass(item) and (lines := methods(item)):
                blocks += ["**Methods**", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

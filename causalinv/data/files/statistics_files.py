"""Stata, SPSS and SAS files, read by ReadStat."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from causalinv._support.errors import InputError, quote
from causalinv.data.columns.cells import as_label, as_text
from causalinv.data.options import ReadOptions
from causalinv.data.sheet import Sheet

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def open_statistics_file(path: Path, label: str, options: ReadOptions) -> Sheet:
    """The file as a frame. Declared missing values are missing, and value labels are categories."""
    # These bring in pandas, which other files do not need.
    import pyreadstat

    from causalinv.data.frames.frame_sheet import DataSet

    name = quote(path.name, 200)
    read = getattr(pyreadstat, f"read_{READERS[path.suffix.lower()]}")
    try:
        frame, about = read(str(path), encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    for column, labels in about.variable_value_labels.items():
        frame[column] = _labelled(frame[column], labels)
    frame.index += 1
    sheet, _ = DataSet(frame, options.target, options.environment).sheet(options, name)
    return replace(sheet, label=as_label(label))


def _labelled(column: Any, labels: dict[Any, str]) -> Any:
    """A category, unless most values have no label: a scale may name its ends, and an age its top code."""
    values = column.dropna().unique()
    if 2 * sum(value in labels for value in values) <= len(values):
        return column
    names = {value: labels.get(value, as_text(value)) for value in values}
    if len(set(names.values())) < len(names):
        names = {value: f"{name} ({as_text(value)})" for value, name in names.items()}
    return column.map(names).astype("category")

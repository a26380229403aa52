"""Moments as a JSON file, which sites can read, check and share in place of their rows."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from causalinv._support.errors import quote
from causalinv.core.labels import in_order, level_columns
from causalinv.core.stored import StoredFormat, stored_label

_STORED = StoredFormat(
    "causalinv moments", 1, "Moments", "saved Moments. Save a table as CSV, xlsx or Parquet."
)


def write_fields(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the attributes of some Moments."""
    environments = zip(
        *(fields[name] for name in ("environments", "counts", "means", "scatters")), strict=True
    )
    content = {
        "is_population": fields["is_population"],
        "columns": fields["columns"],
        "levels": dict(fields["levels"]),
        "environments": [
            {"label": label, "count": int(count), "mean": mean.tolist(), "scatter": scatter.tolist()}
            for label, count, mean, scatter in environments
        ],
    }
    _STORED.write(content, path)


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The checked attributes of saved Moments."""
    return _STORED.read(path, _parse)


def _parse(content: dict[str, Any]) -> dict[str, Any]:
    parts, columns = content["environments"], tuple(map(str, content["columns"]))
    labels = tuple(stored_label(part["label"]) for part in parts)
    counts, means, scatters = (
        np.array([part[key] for part in parts], dtype=float) for key in ("count", "mean", "scatter")
    )
    levels = {name: tuple(map(stored_label, own)) for name, own in content["levels"].items()}
    count, width = len(labels), len(columns)
    if not count or len(set(labels)) < count or len(set(columns)) < width:
        raise ValueError("its columns or environments are missing or repeated")
    if (counts.shape, means.shape, scatters.shape) != ((count,), (count, width), (count, width, width)):
        raise ValueError(f"its means and scatters do not fit its {width} columns")
    if not all(np.isfinite(array).all() for array in (counts, means, scatters)):
        raise ValueError("a number is missing or infinite")
    if (counts < 1).any() or (counts % 1).any():
        raise ValueError("a count is not a positive whole number")
    for name, own in levels.items():
        if not own or own != in_order(set(own)) or not set(level_columns(name, own)) <= set(columns):
            raise ValueError(f"the levels of {quote(name)} do not fit its columns")
    spreads = np.sqrt(np.abs(np.einsum("eii->ei", scatters)).max(axis=0))
    spreads[spreads == 0] = 1
    scaled = scatters / spreads / spreads[:, None]
    if np.abs(scaled - scaled.mT).max() > 1e-6 or np.linalg.eigvalsh(scaled).min() < -1e-6:
        raise ValueError("no data could have its scatter matrices")
    arrays = {"counts": counts, "means": means, "scatters": scatters}
    is_population = content["is_population"] is True
    return arrays | {
        "columns": columns,
        "environments": labels,
        "levels": levels,
        "is_population": is_population,
    }

"""Moments as a JSON file, which sites can read, check and share in place of their rows."""

import json
import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.core.labels import in_order, level_columns
from causalinv.output.files import replacing

_FORMAT = "causalinv moments"
_VERSION = 1


def write_fields(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the attributes of some Moments."""
    environments = zip(
        *(fields[name] for name in ("environments", "counts", "means", "scatters")), strict=True
    )
    content = {
        "format": _FORMAT,
        "version": _VERSION,
        "is_population": fields["is_population"],
        "columns": fields["columns"],
        "levels": dict(fields["levels"]),
        "environments": [
            {"label": label, "count": int(count), "mean": mean.tolist(), "scatter": scatter.tolist()}
            for label, count, mean, scatter in environments
        ],
    }
    text = json.dumps(content, allow_nan=False, default=_plain_label)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The checked attributes of saved Moments."""
    name = quote(path, 200)
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a Moments file, or was cut short: {error}.") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise InputError(f"{name} is JSON, but not saved Moments. Save a table as CSV, xlsx or Parquet.")
    if content.get("version") != _VERSION:
        raise InputError(
            f"{name} has format version {quote(content.get('version'))}, and this causalinv reads version "
            f"{_VERSION}. Upgrade causalinv."
        )
    try:
        return _parse(content)
    except KeyError as error:
        raise InputError(f"{name} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}.") from None


def _plain_label(label: object) -> object:
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)


def _label(saved: Any) -> Hashable:
    return tuple(map(_label, saved)) if isinstance(saved, list) else saved


def _parse(content: dict[str, Any]) -> dict[str, Any]:
    parts, columns = content["environments"], tuple(map(str, content["columns"]))
    labels = tuple(_label(part["label"]) for part in parts)
    counts, means, scatters = (
        np.array([part[key] for part in parts], dtype=float) for key in ("count", "mean", "scatter")
    )
    levels = {name: tuple(map(_label, own)) for name, own in content["levels"].items()}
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

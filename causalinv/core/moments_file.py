"""Moments as a JSON file, which sites can read, check and share in place of their rows."""

import json
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.core.moments import Moments, in_order, level_columns
from causalinv.output.files import replacing

_FORMAT = "causalinv moments"
_VERSION = 1


def write_moments(moments: Moments, path: str | os.PathLike[str]) -> None:
    """See `Moments.save`."""
    environments = zip(moments.environments, moments.counts, moments.means, moments.scatters, strict=True)
    content = {
        "format": _FORMAT,
        "version": _VERSION,
        "is_population": moments.is_population,
        "columns": moments.columns,
        "levels": dict(moments.levels),
        "environments": [
            {"label": label, "count": int(count), "mean": mean.tolist(), "scatter": scatter.tolist()}
            for label, count, mean, scatter in environments
        ],
    }
    text = json.dumps(content, allow_nan=False, default=_plain_label)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def read_moments(path: str | os.PathLike[str]) -> Moments:
    """See `Moments.load`."""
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
        return _checked(_parse(content))
    except KeyError as error:
        raise InputError(f"{name} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}.") from None


def _plain_label(label: object) -> object:
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)


def _label(saved: Any) -> Hashable:
    return tuple(map(_label, saved)) if isinstance(saved, list) else saved


def _parse(content: dict[str, Any]) -> Moments:
    parts = content["environments"]
    return Moments(
        tuple(map(str, content["columns"])),
        tuple(_label(part["label"]) for part in parts),
        np.array([part["count"] for part in parts], dtype=float),
        np.array([part["mean"] for part in parts], dtype=float),
        np.array([part["scatter"] for part in parts], dtype=float),
        content["is_population"] is True,
        {name: tuple(map(_label, levels)) for name, levels in content["levels"].items()},
    )


def _checked(moments: Moments) -> Moments:
    count, width = len(moments.environments), len(moments.columns)
    if not count or len(set(moments.environments)) < count or len(set(moments.columns)) < width:
        raise ValueError("its columns or environments are missing or repeated")
    shapes = moments.counts.shape, moments.means.shape, moments.scatters.shape
    if shapes != ((count,), (count, width), (count, width, width)):
        raise ValueError(f"its means and scatters do not fit its {width} columns")
    if not all(np.isfinite(array).all() for array in (moments.counts, moments.means, moments.scatters)):
        raise ValueError("a number is missing or infinite")
    if (moments.counts < 1).any() or (moments.counts % 1).any():
        raise ValueError("a count is not a positive whole number")
    for name, levels in moments.levels.items():
        has_columns = set(level_columns(name, levels)) <= set(moments.columns)
        if not levels or levels != in_order(set(levels)) or not has_columns:
            raise ValueError(f"the levels of {quote(name)} do not fit its columns")
    spreads = np.sqrt(np.abs(np.einsum("eii->ei", moments.scatters)).max(axis=0))
    spreads[spreads == 0] = 1
    scaled = moments.scatters / spreads / spreads[:, None]
    if np.abs(scaled - scaled.mT).max() > 1e-6 or np.linalg.eigvalsh(scaled).min() < -1e-6:
        raise ValueError("no data could have its scatter matrices")
    return moments

"""Users' targets and environments, checked against the inputs and split into one batch each."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from causalinv._support.arrays import Ints
from causalinv._support.errors import InputError, quote
from causalinv.core.labels import label_order
from causalinv.data.columns.column_types import ColumnTypes
from causalinv.data.frames.containers import as_column, as_vector
from causalinv.neural.training import Batch


def without_tensor(data: Any) -> Any:
    """A tensor as an array, and anything else as it is."""
    if not isinstance(data, torch.Tensor):
        return data
    # NumPy has no bfloat16.
    return (data.float() if data.dtype == torch.bfloat16 else data).numpy(force=True)


def check_aligned(*data: Any) -> None:
    """Refuse pandas objects whose rows may not match."""
    indexes = [item.index for item in data if isinstance(item, pd.Series | pd.DataFrame)]
    if any(len(index) == len(indexes[0]) and not index.equals(indexes[0]) for index in indexes):
        raise InputError("X, y and environments have different pandas indexes. Align them, or pass arrays.")


def label_codes(column: Any, role: str, count: int) -> tuple[Ints, list[Any]]:
    """Return each row's position among the sorted distinct labels, and those labels."""
    cells = as_column(as_vector(without_tensor(column), role), role, as_labels=True)
    codes, levels, _ = ColumnTypes().labels(cells)
    if len(codes) != count:
        raise InputError(f"The rows are inconsistent: X has {count:,} and {role} has {len(codes):,}.")
    if codes.min() < 0:
        raise InputError(f"Row {codes.argmin():,} (counting from 0) has no value in {role}.")
    order = label_order(levels)
    return np.argsort(order)[codes], [levels[position] for position in order]


def split_by_environment(rows: Batch, codes: Ints, names: list[Any]) -> list[Batch]:
    """Return the rows of each environment."""
    counts = np.bincount(codes)
    if counts.min() < 2:
        raise InputError(f"Environment {quote(names[counts.argmin()])} has 1 sample, and needs at least 2.")
    order = torch.from_numpy(np.argsort(codes, kind="stable"))
    return [rows.take(positions) for positions in order.split(counts.tolist())]

"""Arrow arrays as columns. pyarrow's own conversions import pandas, which takes longer than most reads."""

from typing import Any

import numpy as np
import pyarrow as pa

from causalinv.data.columns.labels import Labels


def from_arrow(array: Any, as_labels: bool = False, is_declared: bool | None = None) -> Any:
    """An array of numbers, or else Labels. Unless told otherwise, a dictionary is a declared category."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
    if (is_number or pa.types.is_decimal(kind)) and not as_labels and not is_declared:
        return _numbers(array if is_number else array.cast(pa.float64()), np.nan)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind):
        # Only its own package knows that the number 600 is the month 2020-01.
        from_pandas = getattr(kind, "extension_name", "").startswith("pandas")
        return from_cells(array.to_pandas().tolist() if from_pandas else array.to_pylist())
    if pa.types.is_dictionary(kind):
        codes = _numbers(array.indices, -1).astype(np.int64)
        labels = Labels(codes, array.dictionary.to_pylist(), is_declared is not False)
        return labels if is_declared is False else labels.keep()
    return from_arrow(array.dictionary_encode(), is_declared=bool(is_declared))


def ordered_labels(array: Any) -> list[Any]:
    """The labels of an ordered dictionary, and none for any other array."""
    if not (pa.types.is_dictionary(array.type) and array.type.ordered):
        return []
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).dictionary.to_pylist()


def from_cells(cells: Any) -> Labels:
    """Labels from one Python value a row."""
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return Labels(np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells)), list(code_of))


def _numbers(array: Any, missing: float) -> Any:
    if not array.null_count:
        return np.from_dlpack(array) if len(array) else np.empty(0)
    validity, data = array.buffers()
    values = np.from_dlpack(pa.Array.from_buffers(array.type, len(array), [None, data], offset=array.offset))
    is_valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    return np.where(is_valid[array.offset : array.offset + len(array)], values, np.float64(missing))

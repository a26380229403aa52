"""Files, frames and arrays to checked columns."""

from causalinv.tables.frames import as_table, frame_moments, frame_table
from causalinv.tables.table import MemoryTable, Rows, Table

__all__ = ["MemoryTable", "Rows", "Table", "as_table", "frame_moments", "frame_table"]

"""Files, frames and arrays to checked columns."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if TYPE_CHECKING:
    from causalinv.tables.bins import bin_environments as bin_environments
    from causalinv.tables.encoding import Encoding as Encoding
    from causalinv.tables.files.reader import read_table as read_table
    from causalinv.tables.frames import as_table as as_table
    from causalinv.tables.frames import frame_moments as frame_moments
    from causalinv.tables.frames import frame_table as frame_table
    from causalinv.tables.table import MemoryTable as MemoryTable
    from causalinv.tables.table import Rows as Rows
    from causalinv.tables.table import Table as Table

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "bins": ["bin_environments"],
        "encoding": ["Encoding"],
        "files.reader": ["read_table"],
        "frames": ["as_table", "frame_moments", "frame_table"],
        "table": ["MemoryTable", "Rows", "Table"],
    },
)

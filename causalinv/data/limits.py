"""The sizes past which a table is streamed or refused, before any memory is spent on it."""

from causalinv._support.errors import InputError, for_caller

MAX_COLUMNS = 2_000
MAX_ENVIRONMENTS = 10_000
# Of a text file, counting the columns that are not used.
MAX_ROW_CELLS = 50_000
MAX_ROW_CHARACTERS = 4_000_000
# Rows × columns up to a worksheet's last filled cell, and the bytes that a workbook unpacks to.
MAX_SHEET_CELLS = 10_000_000
MAX_WORKBOOK_BYTES = 500_000_000
# Environments × columns², the size of the scatter matrices: 400 MB.
MAX_MOMENT_CELLS = 50_000_000
# A table of up to this many cells (160 MB) stays in memory, so that further passes cost nothing.
HELD_CELLS = 20_000_000


def bins_advice() -> str:
    remedy = for_caller(python="bin_environments", command="--bins")
    return f"If they are numbers or times, cut them into bins with {remedy}."


def check_size(columns: int, environments: int = 1) -> None:
    """Refuse too many columns, too many environments, or too many of both."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns, counting one for each level of a category, "
            f"and the limit is {MAX_COLUMNS:,}. Choose fewer predictors."
        )
    if environments > MAX_ENVIRONMENTS:
        raise InputError(
            f"There are at least {environments:,} different environment labels, "
            f"and the limit is {MAX_ENVIRONMENTS:,}. {bins_advice()}"
        )
    if environments * columns**2 > MAX_MOMENT_CELLS:
        raise InputError(
            f"{environments:,} environments of {columns:,} columns are too many: environments × columns² "
            f"may be at most {MAX_MOMENT_CELLS:,}. Choose fewer predictors or merge environments."
        )


def check_extent(name: str, rows: int, columns: int) -> None:
    """Refuse a worksheet that would take far more memory than its file suggests."""
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cells far from the table, or save it as CSV."
        )

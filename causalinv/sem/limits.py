"""The sizes past which a model is refused, all well above real use."""

from causalinv._support.errors import InputError

MAX_VARIABLES = 10_000
MAX_ENVIRONMENTS = 10_000
# Environments × variables in a model file.
MAX_MODEL_SIZE = 1_000_000
MAX_EQUATION_LENGTH = 100_000
MAX_EQUATION_DEPTH = 100
MAX_FILE_LENGTH = 10_000_000
# Numbers in one sample or in one population's moments: 8 GB.
MAX_CELLS = 1_000_000_000
# Rows of a discrete model's exact joint distribution.
MAX_OUTCOMES = 100_000


def check_limit(subject: str, size: int, unit: str, limit: int) -> None:
    """Refuse a `subject` that has more than `limit` of `unit`."""
    if size > limit:
        raise InputError(f"{subject} has {size:,} {unit}; the limit is {limit:,}.")

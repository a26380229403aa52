"""Files that are written whole or not at all, and strictly valid JSON."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from causalinv._support.errors import InputError, quote


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    final = Path(path)
    scratch = final.parent / f".{os.getpid()}.{final.name}"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {quote(final, 200)}: {error.strerror or error}.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def to_json(value: Any) -> str:
    """Serialise a result. NaN and the infinities, which JSON lacks, become null."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)

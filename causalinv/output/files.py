"""Files that are written whole or not at all, and strictly valid JSON."""

import errno
import json
import math
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from causalinv._support.errors import InputError, quote


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds.

    As with writing in place, a link is followed, and a file keeps its permissions.
    """
    final = Path(os.path.realpath(path))
    scratch = final.parent / f".{os.getpid()}.{Path(path).name[-100:]}"
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            yield Path(path)
            return
        final.parent.mkdir(parents=True, exist_ok=True)
        if final.is_file():
            if not os.access(final, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only")
            # No one else may read the new content while it is being written.
            scratch.touch(0o600)
        yield scratch
        if final.is_file():
            with suppress(OSError, AttributeError):
                os.chown(scratch, final.stat().st_uid if os.geteuid() == 0 else -1, final.stat().st_gid)
            shutil.copymode(final, scratch)
        scratch.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {quote(path, 200)}: {error.strerror or error}.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def check_html(path: str | os.PathLike[str]) -> None:
    """Refuse to let a page take the place of a file that is not one, whatever that file is called."""
    final = Path(os.path.realpath(path))
    if final.is_file() and os.access(final, os.R_OK):
        with final.open("rb") as file:
            start = file.read(1000).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        if start and not start.startswith((b"<!doctype html", b"<html")):
            raise InputError(
                f"Writing {quote(path, 200)} would overwrite another kind of file. Choose another name."
            )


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

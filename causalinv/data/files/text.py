"""Bytes to text: decompression and decoding, each one library call."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

import chardet

from causalinv._support.errors import InputError, option, quote, quote_all

# Labels are too short to tell more encodings apart: given the choice, detectors read "café" as Thai, "Tromsø"
# as Czech and "Größe" as Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE = 1 << 23


def _unzipped(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [own for own in archive.namelist() if not own.endswith("/") and not own.startswith("__MACOSX")]
    if len(names) != 1:
        raise zipfile.BadZipFile(f"it must hold one table, and holds {quote_all(names) or 'none'}")
    return archive.open(names[0])


OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _unzipped}


def encoding_of(path: Path) -> str:
    """Which of the usual encodings a file has."""
    with _open_bytes(path) as (stream, _):
        found = chardet.detect(stream.read(_SAMPLE), max_bytes=_SAMPLE, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        # Control characters among the cells make text look like data of no known type.
        may_be_text = found["mime_type"] == "application/octet-stream" and ".csv" in path.name.lower()
        advice = f" If it is text, use {option('encoding', 'utf-8')}." if may_be_text else ""
        raise InputError(
            f"{quote(path.name, 200)} is not text, but data of the type {found['mime_type']}. Give it its "
            f"usual file extension, or save the table as CSV.{advice}"
        )
    return found["encoding"].replace("ascii", "utf-8")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, IO[bytes]]]:
    """A file's text, and the stored file, which knows how far reading has come. Failures are InputErrors."""
    with _open_bytes(path) as (stream, stored):
        try:
            text = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise InputError(f"Unknown encoding {quote(encoding)}. Try utf-8, utf-16 or cp1252.") from None
        yield text, stored


@contextmanager
def _open_bytes(path: Path) -> Iterator[tuple[Any, IO[bytes]]]:
    name = quote(path.name, 200)
    try:
        with path.open("rb") as stored:
            yield OPENERS.get(path.suffix.lower(), lambda file: file)(stored), stored
    except UnicodeError as error:
        advice = f"Name its encoding with {option('encoding')}."
        raise InputError(f"Cannot decode {name}: {error}. {advice}") from None
    # zipfile answers a password or an unknown compression with a RuntimeError.
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None

"""Bytes to text: decompression and decoding, each one library call."""

import bz2
import gzip
import io
import lzma
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from causalinv._support.errors import InputError, option, quote

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SAMPLE = 1 << 23


def encoding_of(path: Path) -> str:
    """Which of the usual encodings a file has."""
    with _reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
        sample = stream.read(_SAMPLE)
    # A sample must not end inside a character.
    while len(sample) > _SAMPLE // 2 and (sample[-1] > 0x7F or len(sample) % 2):
        sample = sample[:-1]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    # The library ranks by likeness to prose, which a table's labels need not have.
    best = min(
        matches,
        key=lambda match: (not match.bom, match.encoding != "utf_8" or sample.isascii()),
        default=None,
    )
    if best is None:
        raise InputError(
            f"{quote(path.name, 200)} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
            f"encoding with {option('encoding')}. If not, give it its usual file extension."
        )
    # This codec reads ASCII too, and drops a byte-order mark.
    return "utf-8-sig" if best.encoding in ("ascii", "utf_8") else best.encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a file, perhaps compressed. Any failure to read it becomes an InputError."""
    with _reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as binary:
        try:
            stream = io.TextIOWrapper(binary, encoding)
        except LookupError:
            raise InputError(f"Unknown encoding {quote(encoding)}. Try utf-8, utf-16 or cp1252.") from None
        yield stream


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    name = quote(path.name, 200)
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"Cannot decode {name}: {error}. Name its encoding with {option('encoding')}."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None

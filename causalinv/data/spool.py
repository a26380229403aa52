"""Parsed blocks in a temporary file, from which they come back many times faster than from text."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Lock
from typing import IO, Any

from causalinv.data.block import Block
from causalinv.data.stream import BlockStream, total_of

# The temporary folder is left at least this many bytes.
SPARE_BYTES = 2_000_000_000


class Spool:
    """A stream that keeps its blocks as they pass, if there is room, and from then on serves those.

    The file has no name, so that no one else can open it and nothing is left however the process ends.
    """

    def __init__(self, stream: BlockStream) -> None:
        self._stream, self._lock = stream, Lock()
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self._is_tried = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self._stream,)

    def __iter__(self) -> Iterator[Block]:
        if self._file is None:
            yield from self._stream if self._is_tried else self.keeping(iter(self._stream))
            return
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                block = pickle.load(self._file)
            yield block

    def total(self, summarise: Callable[[Block], Any]) -> Any:
        return total_of(self, summarise, is_parsing=self._file is None)

    def first(self, summarise: Callable[[Block], Any]) -> Any:
        return self._stream.first(summarise) if self._file is None else summarise(next(iter(self)))

    def keeping(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Pass on all the stream's blocks."""
        self._is_tried, file, starts = True, None, []
        with suppress(OSError):
            file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, _discard, file)
        for block in blocks:
            if file is not None:
                starts.append(file.tell())
                file = file if _write(block, file) else _discard(file)
            yield block
        self._starts, self._file = starts, file


def _write(block: Block, file: IO[bytes]) -> bool:
    with suppress(OSError):
        if shutil.disk_usage(tempfile.gettempdir()).free > SPARE_BYTES:
            pickle.dump(block, file, protocol=5)
            file.flush()
            return True
    return False


def _discard(file: IO[bytes]) -> Any:
    with suppress(OSError):
        file.close()

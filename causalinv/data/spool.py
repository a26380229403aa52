"""Further passes over files. Parsed text comes back from a temporary file many times faster."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Lock
from typing import IO, Any

from causalinv._support.threads import one_blas_thread
from causalinv.core.rows import Rows
from causalinv.core.table import numbered_total
from causalinv.data.block import Block
from causalinv.data.stream import BlockStream

# The temporary folder is left at least this many bytes.
SPARE_BYTES = 2_000_000_000


class Spool:
    """The `Chunks` of a stream. It keeps those of text as they pass, if there is room, and then serves them.

    The file has no name, so that no one else can open it and nothing is left however the process ends.
    """

    def __init__(self, stream: BlockStream) -> None:
        self._stream, self._lock = stream, Lock()
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self._should_keep = not stream.is_typed

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (self._stream,)

    def total(self, convert: Callable[[Block], Rows], summarise: Callable[..., Any], numbered: bool) -> Any:
        # The parsers need every core.
        with one_blas_thread(when=self._file is None):
            blocks = self.keeping(iter(self._stream)) if self._file is None else self._kept(self._file)
            return numbered_total(map(convert, blocks), summarise)

    def first(self, summarise: Callable[[Block], Any]) -> Any:
        return summarise(next(iter(self._stream) if self._file is None else self._kept(self._file)))

    def keeping(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Pass on all the stream's blocks, and keep them if this is the first try."""
        should_keep, self._should_keep = self._should_keep, False
        file, starts = None, []
        with suppress(OSError):
            if should_keep:
                file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, _discard, file)
        for block in blocks:
            if file is not None:
                starts.append(file.tell())
                file = file if _write(block, file) else _discard(file)
            yield block
        if file is not None:
            self._starts, self._file = starts, file

    def _kept(self, file: IO[bytes]) -> Iterator[Block]:
        for start in self._starts:
            with self._lock:
                file.seek(start)
                block = pickle.load(file)
            yield block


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

"""The envelope of every stored format: JSON that names its format and version, and executes nothing."""

import json
import os
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from causalinv._support.errors import InputError, quote
from causalinv.output.files import replacing


class StoredFormat(NamedTuple):
    """A format's name and version, what a reader calls its content, and advice for JSON of another kind."""

    name: str
    version: int
    noun: str
    advice: str

    def write(self, content: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
        """Keep every digit. A label that JSON lacks is saved as text."""
        whole = {"format": self.name, "version": self.version, **content}
        text = json.dumps(whole, allow_nan=False, default=_plain_label)
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def read(self, path: str | os.PathLike[str], parse: Callable[[dict[str, Any]], Any]) -> Any:
        """What `parse` makes of the content. It raises a ValueError with the reason if that is damaged."""
        name = quote(path, 200)
        try:
            content = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not a {self.noun} file, or was cut short: {error}.") from None
        if not isinstance(content, dict) or content.get("format") != self.name:
            raise InputError(f"{name} is JSON, but not {self.advice}")
        if content.get("version") != self.version:
            raise InputError(
                f"{name} has format version {quote(content.get('version'))}, and this causalinv reads "
                f"version {self.version}. Upgrade causalinv."
            )
        try:
            return parse(content)
        except KeyError as error:
            raise InputError(f"{name} is damaged: it lacks {error}.") from None
        except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"{name} is damaged: {error}.") from None


def stored_label(saved: Any) -> Hashable:
    """A label as it was before JSON made its tuples lists."""
    return tuple(map(stored_label, saved)) if isinstance(saved, list) else saved


def _plain_label(label: object) -> object:
    return label.item() if isinstance(label, np.number | np.bool_) else str(label)

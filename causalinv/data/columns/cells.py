"""What one cell means: a number, a label, a time or nothing."""

import re
import unicodedata
from collections.abc import Hashable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

# How programs write a missing value. Among numbers, people also write the others.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
MISSING_NUMBER = frozenset([*(word.casefold() for word in MISSING), "none", ".", "-", "–", "—", "?"])
# These are no label in any column that the user has not declared a category.
UNKNOWN = ("?", ".")

_PLAIN = r"[+-]?(\d+({0}\d*)?|{0}\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
# By decimal mark.
PLAIN_NUMBER = {mark: re.compile(_PLAIN.format(re.escape(mark)), re.ASCII) for mark in ".,"}
WHOLE_NUMBER = re.compile(r"[+-]?[0-9]+")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
_UNIT = r"%|(?:US|[ACR])?\$|[€£¥₹₩₽]|CHF|EUR|GBP|USD|kr|zł"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<unit>{_UNIT})? ?(?P<open>\(?)"
    rf"(?P<number>[-+]?[\d.,][\d.,'’ ]*?) ?(?P<after>{_UNIT})?(?P<close>\)?)"
)
# 1.0 is the label 1, but 1,000 and 1.000 may well be a thousand.
_WHOLE_LABEL = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,](?!000$)0+)?")
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def fold(name: object) -> str:
    """A name without its letter case and spaces."""
    return "".join(str(name).split()).casefold()


def as_text(cell: Any) -> str:
    """A cell as text, without stray spaces, and the same whichever format held it."""
    if isinstance(cell, str):
        text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).split())
        # An apostrophe keeps a spreadsheet from running a name as a formula, and is no part of the name.
        return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


@lru_cache(maxsize=1 << 14, typed=True)
def as_label(cell: Any) -> Hashable:
    """An untyped cell's label, or None. A number spelt the usual way is one: 2 sorts before 10, 01 stays."""
    text = as_text(cell)
    if whole := _WHOLE_LABEL.fullmatch(text):
        return int(whole[1])
    return float(text) if PLAIN_NUMBER["."].fullmatch(text) and repr(float(text)) == text else text or None


def as_typed_label(cell: Any) -> Hashable:
    """A typed cell's label, or None. It is the cell itself, as a plain Python value."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    return None if cell != cell or (isinstance(cell, str) and not cell.strip()) else cell


def as_integer(label: Hashable) -> Hashable:
    """A label without its .0: Stata and R store site 1 as 1.0."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def is_number(cell: Any) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(as_number(cell, mark) is not None for mark in ".,")


def as_number(cell: Any, mark: str) -> float | None:
    """A cell's number under this decimal mark, or None. 10% is 10, and (5) is −5."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else None
    text = _plain(cell)
    if (number := _bare_number(text, mark)) is not None or not (dressed := _undress(text)):
        return number
    number = _bare_number(dressed[0], mark)
    return number and number * dressed[1]


def unit_of(cell: Any) -> str:
    """The per cent sign or the currency that a number is written with, if any."""
    return dressed[2] if isinstance(cell, str) and (dressed := _undress(_plain(cell))) else ""


def _plain(cell: str) -> str:
    return " ".join(cell.replace("−", "-").split())


def _undress(text: str) -> tuple[str, int, str] | None:
    """The digits, the sign and the unit of 10%, $5 or an accountant's negative (5)."""
    if not text.strip("0123456789.,-"):
        return None
    is_bracketed = text.startswith("(") and text.endswith(")")
    found = _DRESSED.fullmatch(text[1:-1] if is_bracketed else text) if len(text) < 50 else None
    if not found or bool(found["open"]) != bool(found["close"]) or (found["unit"] and found["after"]):
        return None
    negations = is_bracketed + bool(found["open"]) + (found["sign"] == "-") + ("-" in found["number"])
    if negations > 1:
        return None
    return found["number"].lstrip("-"), -1 if negations else 1, found["unit"] or found["after"] or ""


def _bare_number(text: str, mark: str) -> float | None:
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(f"[^\\d{mark}-]", "", text)
    return float(text.replace(",", ".")) if PLAIN_NUMBER[mark].fullmatch(text) else None


def as_time(cell: Any) -> datetime | None:
    """A cell's time, in UTC if it has a zone, or None. Text must be ISO 8601, which has only one reading."""
    cell = getattr(cell, "start_time", cell)  # of a pandas Period
    try:
        text = cell.isoformat() if isinstance(cell, date) else as_text(cell)
        moment = datetime.fromisoformat(f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    except ValueError:
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment

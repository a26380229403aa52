"""What one cell means: a number, a label, a time or nothing."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time
from itertools import chain, zip_longest
from typing import Any

from causalinv._support.errors import InputError, quote

# How programs write a missing value. Among numbers, people also write the others.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
MISSING_NUMBER = frozenset([*(word.casefold() for word in MISSING), "none", ".", "-", "–", "—", "?"])

_MARKS = {"point": ".", "comma": ","}
_PLAIN = r"[+-]?(\d+({0}\d*)?|{0}\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
_NUMBER = {mark: re.compile(_PLAIN.format(re.escape(mark))) for mark in ".,"}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
# 1.0 is the label 1, but 1,000 and 1.000 may well be a thousand.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,](?!000$)0+)?")
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_ENOUGH_VOTES = 25


def as_text(cell: Any) -> str:
    """A cell as text, without stray spaces, and the same whichever format held it."""
    if isinstance(cell, str):
        text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", cell)).split())
        # An apostrophe keeps a spreadsheet from running a name as a formula, and is no part of the name.
        return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
    if isinstance(cell, float):
        return "" if cell != cell else repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def as_label(text: str) -> Hashable:
    """A label, as a number if that is spelt in the one usual way, so that 2 sorts before 10 and 01 stays."""
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return float(text) if _NUMBER["."].fullmatch(text) and repr(float(text)) == text else text


def as_number(cell: Any, mark: str | None) -> float | None:
    """A cell's number, or None. Digits may be grouped once the decimal `mark` is known."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, float | int) and not isinstance(cell, bool) else None
    text = " ".join(cell.replace("−", "-").split())
    if mark and _GROUPED[mark].fullmatch(text):
        text = re.sub(f"[^\\d{mark}-]", "", text)
    return float(text.replace(",", ".")) if _NUMBER[mark or "."].fullmatch(text) else None


def as_time(cell: Any) -> datetime | None:
    """A cell's time, in UTC if it has a zone, or None. Text must be ISO 8601, which has only one reading."""
    try:
        text = cell.isoformat() if isinstance(cell, date) else as_text(cell)
        moment = datetime.fromisoformat(f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    except ValueError:
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def given_mark(name: str | None) -> str | None:
    """The decimal mark that an option names."""
    return None if name is None else _MARKS[name]


def decimal_mark(columns: Sequence[Sequence[Any]], source: str, *, point_is_usual: bool) -> str | None:
    """The decimal mark with which these cells are numbers, or None if they do not use one."""
    votes, undecided = {".": 0, ",": 0}, None
    # Going across the rows lets every column vote before there are enough votes.
    for cell in chain.from_iterable(zip_longest(*columns)):
        if not isinstance(cell, str) or ("." not in cell and "," not in cell):
            continue
        readings = [mark for mark in votes if as_number(cell, mark) is not None]
        if len(readings) == 1:
            votes[readings[0]] += 1
            if votes[readings[0]] == _ENOUGH_VOTES:
                break
        elif readings and ("," in cell or not point_is_usual):
            undecided = cell.strip()
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    if undecided:
        raise InputError(
            f"In {source}, {quote(undecided)} could have a decimal mark or a thousands separator, and no "
            "other number shows which. Name the decimal mark: --decimal point or --decimal comma."
        )
    return None

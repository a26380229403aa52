"""Labels that are another label, mistyped."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator

from causalinv.core.labels import MAX_LEVELS, in_order
from causalinv.data.columns.cells import fold
from causalinv.data.columns.faults import Fault, Remedy, as_category

# A slip is this many times rarer than the label that was meant.
_RARER = 10
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


def spelling_key(label: Hashable) -> str:
    """What labels share if they differ only in letter case, width, spaces, type or stray punctuation."""
    text = fold(unicodedata.normalize("NFKC", str(label).replace("´", "'")))
    return text.rstrip(".,;:'`").lstrip(",;:'`") or text


def misspelling(name: str, counts: Counter[Hashable]) -> Fault | None:
    """The first two labels of a column that are probably one."""
    first_spelling: dict[str, Hashable] = {}
    for label in in_order(counts):
        if (twin := first_spelling.setdefault(spelling_key(label), label)) is not label:
            return Fault(
                f"has labels that are nearly the same: {twin!r:.60} and {label!r:.60} differ only in letter "
                "case, spaces, punctuation or type",
                (Remedy("If they are the same, use", "merge_labels", True), as_category(name)),
            )
    texts = [label for label in counts if isinstance(label, str) and len(label) < 60][:MAX_LEVELS]
    for rare in (label for label in texts if counts[label] <= 2):
        slips = set(_slips(rare))
        for usual in (label for label in texts if counts[label] >= _RARER * counts[rare]):
            if usual in slips or (len(usual) == len(rare) + 1 and rare in _slips(usual)):
                problem = f"has {rare!r} beside many {usual!r}, like a typing slip that needs correcting"
                return Fault(problem, (as_category(name),))
    return None


def _slips(label: str) -> Iterator[str]:
    """The label with one letter of a long word left out, or swapped with the next. Capitals are meant."""
    for word in _LONG_WORD.finditer(label):
        for at in (at for at in range(*word.span()) if label[at].islower()):
            yield label[:at] + label[at + 1 :]
            if at + 1 < word.end() and label[at] != label[at + 1]:
                yield label[:at] + label[at + 1] + label[at] + label[at + 2 :]

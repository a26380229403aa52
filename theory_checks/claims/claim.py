"""A claim of the thesis, and the result of checking it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.claims.evidence import GRADES, Evidence

# What a check yields. Evidence that is neither graded nor a limit supports the claim, or its corrected form.
Checks = Iterator[Evidence]


class Findings(NamedTuple):
    """A check's evidence, by its bearing on the claim."""

    support: Sequence[Evidence]
    counterexamples: Sequence[Evidence]
    limits: Sequence[Evidence]


@dataclass(frozen=True)
class Claim:
    """A claim and its check. Call it to run the check; keywords change a hypothesis or a formula.

    Attributes
    ----------
    id, source
        Its name in the catalogue, and where it is printed.
    statement, hypotheses
        What it says and what it assumes, as printed but in our words.
    reading
        What the check adds to those hypotheses, and how it reads what the text leaves open.
    gist, correction
        If it is documented as refuted: what is wrong, in a few words, and what holds instead.
    is_belief
        Whether the thesis offers it as a belief, which a check can support but not establish.
    """

    find: Callable[..., Checks]
    id: str
    source: str
    statement: str
    hypotheses: str
    reading: str | None = None
    gist: str | None = None
    correction: str | None = None
    is_belief: bool = False

    def __call__(self, **changes: Any) -> "ClaimResult":
        found = [*self.find(**changes)]
        support = [item for item in found if not item.grade and not item.is_limit]
        counterexamples, limits = [e for e in found if e.grade], [e for e in found if e.is_limit]
        return ClaimResult(self, Findings(support, counterexamples, limits))


def claim(claim_id: str, **description: Any) -> Callable[[Callable[..., Checks]], Claim]:
    """Turn a function that yields `Evidence` into a `Claim`."""
    return lambda find: Claim(find, claim_id, **description)


@dataclass(frozen=True, repr=False)
class ClaimResult(Summarised):
    """The verdict on a claim of the thesis, which follows from the evidence alone.

    Attributes
    ----------
    claim
        Its `id`, `source`, `statement` and `hypotheses`, the check's `reading` of it, and any `correction`.
    findings
        Lists of `Evidence`: the `support`, the `counterexamples`, and the `limits` that lie outside it.
    """

    claim: Claim
    findings: Findings

    @property
    def holds_as_printed(self) -> bool:
        """Whether no counterexample was confirmed, and all the support was."""
        return not self._refutations and self._is_supported

    @property
    def grade(self) -> str:
        """The gravest finding: "slip", "missing condition" or "error". With none, it is "holds as printed",
        or "not refuted" for a belief and for a claim whose support was not confirmed.
        """
        if self._refutations:
            return max((str(evidence.grade) for evidence in self._refutations), key=GRADES.index)
        return "holds as printed" if self._is_supported and not self.claim.is_belief else "not refuted"

    @property
    def is_as_documented(self) -> bool:
        """Whether all the evidence was confirmed, and leads to the verdict that the catalogue records."""
        is_confirmed = all(evidence.is_confirmed for group in self.findings for evidence in group)
        return is_confirmed and self.holds_as_printed == (self.claim.correction is None)

    @property
    def verdict(self) -> str:
        """The grade, with a warning if some evidence was not confirmed."""
        return self.grade if self.is_as_documented else f"{self.grade}, BUT THE EVIDENCE IS NOT AS DOCUMENTED"

    def parts(self) -> list[tuple[str, str, Sequence[Evidence]]]:
        """The report's paragraphs: a label, a text, and the evidence that goes under it."""
        claim, (support, counterexamples, limits) = self.claim, self.findings
        parts = [
            ("Claim", claim.statement, ()),
            ("Hypotheses", claim.hypotheses, ()),
            ("Our reading", claim.reading or "", ()),
            ("Counterexamples", "", counterexamples),
            ("What holds" if claim.correction else "Evidence", claim.correction or "", support),
            ("Limits", "", limits),
        ]
        return [(label, text, evidence) for label, text, evidence in parts if text or evidence]

    def summary(self) -> Summary:
        """The claim, the verdict and the evidence."""
        blocks: list[str] = []
        for label, text, evidence in self.parts():
            blocks += [f"{label}: {text}".rstrip(), *(f"• {item.sentence()}" for item in evidence)]
        return Summary([Section(f"{self.claim.id} ({self.claim.source}): {self.verdict}", blocks)])

    def to_dict(self) -> dict[str, Any]:
        """The same, for JSON."""
        texts = ("source", "statement", "hypotheses", "reading", "gist", "correction")
        return {
            "id": self.claim.id,
            "grade": self.grade,
            "holds_as_printed": self.holds_as_printed,
            "as_documented": self.is_as_documented,
            **{name: getattr(self.claim, name) for name in texts},
            "correction_holds": self._is_supported if self.claim.correction else None,
            **{name: [*map(asdict, group)] for name, group in self.findings._asdict().items()},
        }

    @property
    def _refutations(self) -> list[Evidence]:
        return [evidence for evidence in self.findings.counterexamples if evidence.is_confirmed]

    @property
    def _is_supported(self) -> bool:
        return all(evidence.is_confirmed for evidence in self.findings.support)

"""A claim of the thesis, and the result of checking it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from causalinv.output.summary import Section, Summarised, Summary
from theory_checks.claims.evidence import Evidence


class Findings(NamedTuple):
    """What a check computed.

    `support` is for the claim, or for its corrected form if it has one. `counterexamples` refute it as
    printed. `limits` show why a hypothesis matters, and do not bear on the verdict.
    """

    support: Sequence[Evidence]
    counterexamples: Sequence[Evidence] = ()
    limits: Sequence[Evidence] = ()


@dataclass(frozen=True)
class Claim:
    """A claim and its check. Call it to run the check; keywords change a hypothesis or a formula.

    Attributes
    ----------
    id, source
        Its name in the catalogue, and where it is printed.
    statement, hypotheses
        What it says, in our words, and what it assumes.
    correction
        What holds instead, if it is documented as false or as lacking a hypothesis.
    """

    find: Callable[..., Findings]
    id: str
    source: str
    statement: str
    hypotheses: str
    correction: str | None = None

    def __call__(self, **changes: Any) -> "ClaimResult":
        return ClaimResult(self, self.find(**changes))


def claim(claim_id: str, **description: str) -> Callable[[Callable[..., Findings]], Claim]:
    """Turn a function that computes `Findings` into a `Claim`."""
    return lambda find: Claim(find, claim_id, **description)


@dataclass(frozen=True, repr=False)
class ClaimResult(Summarised):
    """The verdict on a claim, which follows from the evidence alone."""

    claim: Claim
    findings: Findings

    @property
    def holds_as_printed(self) -> bool:
        """Whether no counterexample was confirmed, and all the support was."""
        is_refuted = any(evidence.is_confirmed for evidence in self.findings.counterexamples)
        return not is_refuted and self._is_supported

    @property
    def is_as_documented(self) -> bool:
        """Whether all the evidence was confirmed, and leads to the verdict that the catalogue records."""
        is_confirmed = all(evidence.is_confirmed for group in self.findings for evidence in group)
        return is_confirmed and self.holds_as_printed == (self.claim.correction is None)

    @property
    def verdict(self) -> str:
        """The verdict in a few words."""
        words = "holds as printed" if self.holds_as_printed else "needs a correction"
        return words if self.is_as_documented else f"{words}, BUT THE EVIDENCE IS NOT AS DOCUMENTED"

    def parts(self) -> list[tuple[str, str, Sequence[Evidence]]]:
        """The report's paragraphs: a label, a text, and the evidence that goes under it."""
        parts = [
            ("Claim", self.claim.statement, ()),
            ("Hypotheses", self.claim.hypotheses, ()),
            ("Counterexamples", "", self.findings.counterexamples),
            (
                "What holds" if self.claim.correction else "Evidence",
                self.claim.correction or "",
                self.findings.support,
            ),
            ("Limits", "", self.findings.limits),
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
        return {
            "id": self.claim.id,
            "holds_as_printed": self.holds_as_printed,
            "as_documented": self.is_as_documented,
            **{
                name: getattr(self.claim, name)
                for name in ("source", "statement", "hypotheses", "correction")
            },
            "correction_holds": self._is_supported if self.claim.correction else None,
            **{name: [*map(asdict, group)] for name, group in self.findings._asdict().items()},
        }

    @property
    def _is_supported(self) -> bool:
        return all(evidence.is_confirmed for evidence in self.findings.support)

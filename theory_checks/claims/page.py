"""The catalogue as a summary for the terminal, and as the Markdown page docs/claims.md."""

import re
import textwrap
from collections.abc import Sequence

from causalinv.output.summary import Grid, Section, Summarised, Summary
from theory_checks.claims.claim import ClaimResult

_INTRODUCTION = """\
# The claims of the thesis, checked

This page is the output of `causalinv verify --markdown`. It covers Martin Arjovsky's *Out of Distribution
Generalization in Machine Learning* (PhD thesis, New York University, 2019) and one proposition from Geelon
So's slides on IRM (2019). Each claim is given in our words. For any claim's hypotheses, our reading of what
its text leaves open, and the evidence in full, run `causalinv verify CLAIM` or add `--details`.

A claim is refuted only by a case that meets every hypothesis printed with it, under the thesis's own
definitions. Each counterexample is graded, by this project's judgement, and the gravest grade is the verdict.
Where a claim is refuted, what holds instead is checked too.

| Verdict | Meaning |
|---|---|
| Holds as printed | No counterexample is known to us, and the evidence supports it |
| Not refuted | The same, for what the thesis offers as a belief |
| Slip | A formula or a wording is off, and the point stands once that is put right |
| Missing condition | It holds under one more hypothesis |
| Error | No small repair mends it: the conclusion has to be weakened or dropped |

A *symbolic identity* holds whatever its symbols' values. An *exact calculation* shows the one case that it
names, and an *exact enumeration* each of a finite set. *Numerical trials* are seeded, random and no proof.

Notation: d predictors, m environments, Σ = E[XX'], b = E[Xε] for the target's noise ε, R for risk, and
v\\* for the causal predictor. As in the thesis, regressions have no intercept.
"""
_HEADER = ["Claim", "Source", "Verdict", "In short"]
_KEY = (
    "A slip is in a formula or a wording, and leaves the point standing. With a missing condition added, the "
    "claim holds. No small repair mends an error. A belief is at best not refuted."
)


class Catalogue(Summarised, list[ClaimResult]):
    """A list of `ClaimResult`, which shows as the table of their verdicts."""

    def summary(self, details: bool = False) -> Summary:
        """The table of verdicts and, with `details` or where it is not as documented, the evidence."""
        reached = sum(result.is_as_documented for result in self)
        closing = f"{reached} of {len(self)} checks reached their documented verdicts."
        if not details:
            closing += " For the evidence, name a claim or add --details."
        table = Section("Verdicts", [Grid(_HEADER, [*map(_row, self)]), _KEY, closing])
        detailed = [result for result in self if details or not result.is_as_documented]
        sections = [section for result in detailed for section in result.summary().sections]
        return Summary([table, *sections] if len(self) > 1 or not sections else sections)


def markdown_page(results: Sequence[ClaimResult], *, has_details: bool = False) -> str:
    """The verdicts and what refutes a claim, or all the evidence. The text is the same on every machine."""
    table, findings = [f"| {' | '.join(_HEADER)} |", "|---|---|---|---|"], []
    for result in results:
        name, *cells = map(_escape, _row(result))
        parts = result.parts()
        if result.is_as_documented and not has_details:
            claim, refutations = result.claim, result.findings.counterexamples
            brief = [("Claim", claim.statement, refutations), ("What holds", str(claim.correction), ())]
            parts = brief if refutations else []
        if parts:
            findings += ["", f"## {name}"]
            name = f"[{name}](#{name.replace('.', '')})"
        table.append(f"| {name} | {' | '.join(cells)} |")
        for label, text, evidence in parts:
            findings += ["", _wrap(f"**{label}.** {_escape(text)}"), *[""] * bool(evidence)]
            sentences = (_escape(item.sentence(is_reproducible=True)) for item in evidence)
            findings += [_wrap(f"- {sentence}", "  ") for sentence in sentences]
    return "\n".join([_INTRODUCTION, *table, *findings])


def _row(result: ClaimResult) -> list[str]:
    return [result.claim.id, result.claim.source, result.verdict, result.claim.gist or ""]


def _escape(text: str) -> str:
    return re.sub(r"[*]|<(?=\S)", r"\\\g<0>", text)


def _wrap(text: str, indent: str = "") -> str:
    # At the start of a line, Markdown would read these as a list, a quote or a table.
    glued = re.sub(r" (?=[+>|=]|\d+[.)] )", "\0", text)
    return textwrap.fill(glued, 120, subsequent_indent=indent, break_on_hyphens=False).replace("\0", " ")

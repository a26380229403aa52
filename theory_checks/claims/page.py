"""The catalogue as a summary for the terminal, and as the Markdown page docs/claims.md."""

import re
import textwrap
from collections.abc import Sequence

from causalinv.output.summary import Grid, Section, Summarised, Summary
from theory_checks.claims.claim import ClaimResult
from theory_checks.claims.evidence import Evidence

_INTRODUCTION = """\
# The claims of the thesis, checked

This page is the output of `causalinv verify --markdown`. It covers Martin Arjovsky's *Out of Distribution
Generalization in Machine Learning* (PhD thesis, New York University, 2019) and one proposition from Geelon
So's slides on IRM (2019). Each claim is given in our words. For the evidence in full, and for what
lies outside a claim's hypotheses, run `causalinv verify CLAIM` or add `--details`.

One standard applies to all. A claim is refuted only by a case that meets every hypothesis printed with it,
under the thesis's own definitions. What a check adds, or how it reads what the text leaves open, is stated as
"Our reading". Each counterexample is graded, by this project's judgement, and the gravest grade is the
verdict. Where a claim is refuted, what holds instead is checked too.

| Verdict | Meaning |
|---|---|
| Holds as printed | No counterexample is known to us, and the evidence supports it |
| Not refuted | The same, for what the thesis offers as a belief |
| Slip | A formula or a wording is off, and the point stands once that is put right |
| Missing condition | It holds under one more hypothesis |
| Error | No small repair mends it: the conclusion has to be weakened or dropped |

| Kind of evidence | What it shows |
|---|---|
| Symbolic identity | Expressions with symbols in them are equal, whatever the symbols' values |
| Exact calculation | The statement in the case that it names, with no rounding |
| Exact enumeration | The statement in every one of a finite set of cases, and in no others |
| Numerical trials | No violation in some seeded random instances. This is not a proof |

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
        """The table of verdicts and, with `details`, each claim's evidence."""
        return catalogue_summary(self, has_details=details)


def catalogue_summary(results: Sequence[ClaimResult], *, has_details: bool) -> Summary:
    """The table of verdicts, and then the evidence if it is asked for or is not as documented."""
    reached = sum(result.is_as_documented for result in results)
    closing = f"{reached} of {len(results)} checks reached their documented verdicts."
    if not has_details:
        closing += " For the evidence, name a claim or add --details."
    table = Section("Verdicts", [Grid(_HEADER, [*map(_row, results)]), _KEY, closing])
    detailed = [result for result in results if has_details or not result.is_as_documented]
    details = [section for result in detailed for section in result.summary().sections]
    return Summary([table, *details] if len(results) > 1 or not details else details)


def markdown_page(results: Sequence[ClaimResult], *, has_details: bool = False) -> str:
    """The verdicts and findings, with all the evidence if asked. The text is the same on every machine."""
    lines = [_INTRODUCTION, f"| {' | '.join(_HEADER)} |", "|---|---|---|---|"]
    for result in results:
        link = f"[{result.claim.id}](#{result.claim.id.replace('.', '')})"
        lines.append(f"| {link} | {' | '.join(map(_escape, _row(result)[1:]))} |")
    for result in results:
        lines += ["", f"## {result.claim.id}"]
        for label, text, evidence in result.parts() if has_details else _findings(result):
            lines += ["", _wrap(f"**{label}.** {_escape(text)}"), *[""] * bool(evidence)]
            lines += [_wrap(f"- {_escape(item.sentence(is_reproducible=True))}", "  ") for item in evidence]
    return "\n".join(lines)


def _findings(result: ClaimResult) -> list[tuple[str, str, Sequence[Evidence]]]:
    """Those of `ClaimResult.parts` that say what was claimed, what refutes it and what holds instead."""
    if not result.is_as_documented:
        return result.parts()
    claim = result.claim
    text = f"{claim.statement} Hypotheses: {claim.hypotheses}"
    text += f" Our reading: {claim.reading}" if claim.reading else ""
    if claim.correction:
        return [("Claim", text, result.findings.counterexamples), ("What holds", claim.correction, ())]
    kinds = ", ".join(dict.fromkeys(evidence.kind for evidence in result.findings.support))
    return [(result.verdict.capitalize(), f"{text} [{kinds}]", ())]


def _row(result: ClaimResult) -> list[str]:
    return [result.claim.id, result.claim.source, result.verdict, result.claim.gist or ""]


def _escape(text: str) -> str:
    return re.sub(r"[*]|<(?=\S)", r"\\\g<0>", text)


def _wrap(text: str, indent: str = "") -> str:
    # At the start of a line, Markdown would read these as a list, a quote or a table.
    glued = re.sub(r" (?=[+>|=]|\d+[.)] )", "\0", text)
    return textwrap.fill(glued, 110, subsequent_indent=indent, break_on_hyphens=False).replace("\0", " ")

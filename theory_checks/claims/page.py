"""The catalogue as a summary for the terminal, and as the Markdown page docs/claims.md."""

import re
import textwrap
from collections.abc import Sequence

from causalinv.output.summary import Grid, Section, Summary
from theory_checks.claims.claim import ClaimResult

_INTRODUCTION = """\
# The claims of the thesis, checked

This page is the output of `causalinv verify --markdown`, and a test keeps it so. It covers Martin Arjovsky's
*Out of Distribution Generalization in Machine Learning* (PhD thesis, New York University, 2019) and one
proposition from Geelon So's slides on IRM (2019). Each claim is given in our words.

"Needs a correction" is a verdict on the letter of a claim. Most of these are remarks made in passing, or lack
one hypothesis, and what holds instead is checked too.

| Kind of evidence | What it shows |
|---|---|
| Symbolic identity | An equality or inequality in exact arithmetic, for all values of its symbols |
| Exact enumeration | The statement in every one of a finite set of cases, and in no others |
| Numerical trials | No violation in some seeded random instances. This is not a proof |

Notation: d predictors, m environments, Σ = E[XX'], b = E[Xε] for the target's noise ε, R for risk, and
v\\* for the causal predictor. As in the thesis, regressions have no intercept.
"""


def catalogue_summary(results: Sequence[ClaimResult], *, has_details: bool) -> Summary:
    """The table of verdicts, and then the evidence if it is asked for or is not as documented."""
    rows = [[result.claim.id, result.claim.source, result.verdict] for result in results]
    reached = sum(result.is_as_documented for result in results)
    closing = f"{reached} of {len(results)} checks reached their documented verdicts."
    if not has_details:
        closing += " For the evidence, name a claim or add --details."
    table = Section("Verdicts", [Grid(["Claim", "Source", "Verdict"], rows), closing])
    detailed = [result for result in results if has_details or not result.is_as_documented]
    details = [section for result in detailed for section in result.summary().sections]
    return Summary([table, *details] if len(results) > 1 or not details else details)


def markdown_page(results: Sequence[ClaimResult]) -> str:
    """The results with a table of contents. The text is the same on every machine."""
    lines = [_INTRODUCTION, "| Claim | Source | Verdict |", "|---|---|---|"]
    for result in results:
        link = f"[{result.claim.id}](#{result.claim.id.replace('.', '')})"
        lines.append(f"| {link} | {result.claim.source} | {result.verdict} |")
    for result in results:
        lines += ["", f"## {result.claim.id}", "", f"{result.claim.source}: **{result.verdict}**."]
        for label, text, evidence in result.parts():
            lines += ["", _wrap(f"**{label}.** {_escape(text)}"), *[""] * bool(evidence)]
            lines += [_wrap(f"- {_escape(item.sentence(is_reproducible=True))}", "  ") for item in evidence]
    return "\n".join(lines)


def _escape(text: str) -> str:
    return re.sub(r"[*]|<(?=\S)", r"\\\g<0>", text)


def _wrap(text: str, indent: str = "") -> str:
    # At the start of a line, Markdown would read these as a list, a quote or a table.
    glued = re.sub(r" (?=[+>|=]|\d+[.)] )", "\0", text)
    return textwrap.fill(glued, 110, subsequent_indent=indent, break_on_hyphens=False).replace("\0", " ")

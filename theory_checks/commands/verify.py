"""``causalinv verify``: check the claims of the thesis, or its conditions on a model or a data set."""

from typing import Annotated, Any

from cyclopts import Parameter

from causalinv._support.errors import InputError
from causalinv.output.files import to_json
from theory_checks.claims import CLAIM_IDS, verify_claims
from theory_checks.claims.page import markdown_page
from theory_checks.commands.sources import NO_SOURCE, Source


def verify(
    *claims: Annotated[str, Parameter(name="CLAIM")],
    source: Source = NO_SOURCE,
    alpha: float | None = None,
    time_limit: float | None = None,
    details: bool = False,
    json: bool = False,
    markdown: bool = False,
    show_list: Annotated[bool, Parameter(name="--list")] = False,
) -> int:
    """Check the claims of the thesis, or its conditions on a model or data of your own.

    For claims, the exit status is 0 when every check reaches its documented verdict, which for some is that
    the claim needs a correction. Otherwise it is 1.

    Parameters
    ----------
    claims
        The claims to check, such as theorem-3.3. By default all of them.
    alpha
        The level of the tests on data. By default 0.05.
    time_limit
        Seconds of processor time for those checks, after which one is "undecided". By default 20.
    details
        Print every claim's evidence under the table of verdicts. Claims that you name always get theirs.
    json
        Print the results as JSON.
    markdown
        Print the claims' results as a Markdown page.
    show_list
        Name the claims, and check nothing.
    """
    if json and markdown:
        raise InputError("Choose one of --json and --markdown.")
    if alpha is not None and not source.data:
        raise InputError("--alpha needs --data.")
    if source:
        if claims or details or markdown or show_list:
            raise InputError("--model and --data take no claims, --details, --markdown or --list.")
        from theory_checks.model_checks import check_data, check_model

        given = {"alpha": alpha, "time_limit": time_limit}
        options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        options |= {"loss": source.loss, "reference": source.reference}
        report = (check_data if source.data else check_model)(source.read(), **options)
        print(to_json(report.to_dict()) if json else report.summary())
        return 0
    if time_limit is not None:
        raise InputError("--time-limit needs --model or --data.")
    if show_list:
        print(to_json(CLAIM_IDS) if json else "\n".join(CLAIM_IDS))
        return 0
    results = verify_claims([claim.casefold() for claim in claims] or CLAIM_IDS)
    if markdown:
        print(markdown_page(results, has_details=details or bool(claims)))
    elif json:
        print(to_json([result.to_dict() for result in results]))
    else:
        print(results.summary(details or bool(claims)))
    return 0 if all(result.is_as_documented for result in results) else 1

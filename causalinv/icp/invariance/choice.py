"""Which test of invariance a table and the user's options call for."""

from collections.abc import Callable
from typing import Any

from causalinv._support.errors import InputError, check_choice, option, quote
from causalinv.core.own_intercepts import centred
from causalinv.core.ranks.target import rank_family
from causalinv.core.table import Table
from causalinv.core.units import DESIGN, Units
from causalinv.data.counts import looks_like_counts
from causalinv.data.target_order import ordered_for
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.invariance.dependent import DependentTest, WidenedTest
from causalinv.icp.invariance.glm import GlmTest
from causalinv.icp.invariance.ks import KsTest
from causalinv.icp.invariance.linear import LinearTest
from causalinv.icp.invariance.mean import MeanTest
from causalinv.icp.invariance.own import OwnTest
from causalinv.icp.invariance.ranks import RankTest

TESTS = ("robust", "classic", "mean", "ks")
FAMILIES = ("auto", "continuous", "binary", "multiclass", "count", "ordinal", "survival")


def choose_test(
    table: Table, test: str | Callable[..., float] = "robust", family: str = "auto", model: Any = None
) -> InvarianceTest:
    """Bind a test to `table`."""
    table = ordered_for(table, family)
    if not callable(test):
        check_choice("test", test, TESTS)
    is_guessed, family = family == "auto", recognise_family(table, family)
    # That the values are counts does not say whether their mean is log-linear or linear.
    may_be_linear = is_guessed and family == "count" and "exposure" not in table.side
    is_usual, is_plain = test in ("robust", "mean") and model is None, not (table.side or table.reach)
    if family in ("ordinal", "survival"):
        if not is_usual:
            raise InputError(f"The {family} family takes only the robust test, and no model of your own.")
        table.allow_side(f"The {family} family", "event", *DESIGN)
        return RankTest(table, str(test), family)
    if table.own_intercepts and (callable(test) or model is not None):
        raise InputError("Own intercepts need a linear or generalised linear model, not your model or test.")
    if callable(test):
        if model is not None:
            raise InputError("Your own test fits its own model, so it cannot be combined with `model`.")
        table.allow_side("Your own test")
        return OwnTest(table, test, family)
    if is_plain:
        return _for_plain_rows(table, test, family, model, may_be_linear)
    if is_usual:
        table.allow_side(f"The test of a {family} target", *DESIGN, *["exposure"] * (family == "count"))
        chosen = DependentTest(table, test, family)
        chosen.alternative = DependentTest(table, "mean", "continuous") if may_be_linear else None
        return chosen
    table.allow_side(f"The {test} test" if model is None else "Nonlinear ICP", "cluster", "time")
    plain, units = _for_plain_rows(table, test, family, model, False), Units.of(table)
    return plain if units is None else WidenedTest(plain, units)


def _for_plain_rows(table: Table, test: str, family: str, model: Any, may_be_linear: bool) -> InvarianceTest:
    if model is not None:
        # It imports scikit-learn, which is slow.
        from causalinv.icp.invariance.nonlinear import NonlinearTest

        return NonlinearTest(table, test, family, model)
    linear = centred(table) if table.own_intercepts else table
    if family != "continuous":
        chosen = GlmTest(table, test, family)
        chosen.alternative = MeanTest(linear, holds_rows=True) if may_be_linear else None
        return chosen
    return (
        MeanTest(linear) if test == "mean" else KsTest(linear) if test == "ks" else LinearTest(linear, test)
    )


def recognise_family(table: Table, family: str = "auto") -> str:
    """Name the kind of target, or check the kind that the user named.

    A target with events is a survival time, and one whose levels have an order is ordinal. Otherwise two
    distinct values are binary, and more labels are multiclass. Whole numbers are counts if the least
    is 0, the mean is at most 20 and the largest is at least 2.5 means, unless their variance is clearly
    below their mean or they are an exact linear function of the predictors. All else is continuous.
    """
    check_choice("family", family, FAMILIES)
    levels = table.target_levels or ()
    if family == "auto":
        if ranked := rank_family(table):
            family = ranked
        elif "exposure" in table.side and not table.target_is_label:
            family = "count"
        elif len(levels) == 2:
            family = "binary"
        elif table.target_is_label:
            family = "multiclass"
        else:
            family = "count" if looks_like_counts(table) else "continuous"
    _check_family(table, family)
    return family


def _check_family(table: Table, family: str) -> None:
    target, levels = quote(table.target), table.target_levels
    if (family == "survival") != ("event" in table.side):
        events = option("events", flag="--event")
        raise InputError(
            f"A survival time needs {events}, to say which rows are censored."
            if family == "survival"
            else f"With {events}, the target {target} is a survival time, so its family is not {family}."
        )
    if family == "survival":
        return
    if family in ("continuous", "count"):
        if table.target_is_label and (levels is None or len(levels) > 2):
            raise InputError(f"The target {target} holds labels, so its family is multiclass, not {family}.")
        return
    article = "An" if family == "ordinal" else "A"
    table.require_rows(f"{article} {family} target", "the file of rows, or the graph, which takes Moments")
    if levels is None:
        raise InputError(f"The target {target} has too many distinct values to be {family}.")
    if len(levels) < 2:
        raise InputError(f"The target {target} has one value only, so it cannot be {family}.")
    if family == "binary" and len(levels) > 2:
        raise InputError(f"A binary target has 2 distinct values, but {target} has {len(levels)}.")

"""The learners by name, as in "anchor" or "anchor:gamma=20", loaded without scikit-learn."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any, Literal, NamedTuple

from causalinv._support.errors import InputError, check_choice, quote, quote_all
from causalinv.core.table import Table
from causalinv.learners.count_risks import CountRisks
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.table_risks import CrossEntropyRisks, SquaredRisks, TableRisks, are_whole

Loss = Literal["auto", "squared", "cross-entropy", "poisson"]


class Solver(NamedTuple):
    """A method with its settings. Several can share one set of `risks`, which is costly on a wide table."""

    solve: Callable[..., LinearFit]
    risks: type[TableRisks]

    def __call__(self, table: Table) -> LinearFit:
        return self.solve(self.risks(table))

    def with_anchors(self, anchored: Table) -> "Solver":
        """This solver, with the further anchors of `solve_anchor` if it takes any."""
        takes_them = "anchored" in signature(self.solve).parameters
        return self._replace(solve=partial(self.solve, anchored=anchored)) if takes_them else self


_DEFAULTS = ("erm", "causal", "stable", "irm", "irmv1", "robust", "vrex", "anchor", "dantzig")
METHODS = (*_DEFAULTS, "wasserstein", "kl", "marginal", "conditional", "within-id")
_ONLY_REGRESS = ("anchor", "dantzig", "wasserstein", "kl", "within-id")
_FIT_COUNTS = ("erm", "causal", "stable", "robust", "vrex")
# A method is the function solve_NAME in the module NAME of `solvers`, or in the one given here.
_SHARED_MODULES = {"stable": "causal", "marginal": "adaptation", "conditional": "adaptation"}
# Past this many columns, the default keeps to the methods that need no search over all of them.
_WIDE, _WIDE_DEFAULTS = 300, ("erm", "causal", "stable", "anchor")


def left_out_of_default(table: Table) -> list[str]:
    """The default methods that would take minutes a fit on so wide a table."""
    is_wide = len(table.moments.columns) - 1 > _WIDE
    return [name for name in _DEFAULTS if is_wide and name not in _WIDE_DEFAULTS]


def choose_solvers(methods: Any, table: Table, loss: Loss = "auto") -> dict[str, Solver]:
    """Label and load `methods`: None, "all", or names and estimators in a list or in a mapping by label."""
    check_choice("loss", loss, ("auto", "squared", "cross-entropy", "poisson"))
    if loss == "poisson" or (loss == "auto" and _has_counts(table)):
        labelled = _labelled(list(_FIT_COUNTS) if methods in (None, "all", ["all"]) else methods, False, [])
        others = [label for label, method in labelled.items() if not _fits_counts(method)]
        if not others:
            return {
                label: _solver(method, False)._replace(risks=CountRisks) for label, method in labelled.items()
            }
        if loss == "poisson" or "exposure" in table.side:
            raise InputError(
                f"{quote_all(others)} cannot fit a model of counts. {quote_all(_FIT_COUNTS)} can."
            )
    classify = _has_classes(table) if loss == "auto" else loss == "cross-entropy"
    labelled = _labelled(methods, classify, left_out_of_default(table))
    return {label: _solver(method, classify) for label, method in labelled.items()}


def _solver(method: Any, classify: bool) -> Solver:
    if isinstance(method, str):
        return _named_solver(method, classify)
    if isinstance(method, type) or not hasattr(method, "_risks"):
        raise InputError(
            f"{quote(method)} is not one of causalinv's linear learners. Give a name, such as 'irm', "
            "or an estimator, such as IRM()."
        )
    return Solver(method._solve, method._risks)


def _has_counts(table: Table) -> bool:
    """Whether ICP would take the target for counts."""
    if "exposure" in table.side:
        return True
    if not table.has_rows or len(table.target_levels or ()) < 3 or table.target_is_label:
        return False
    from causalinv.icp.invariance.choice import recognise_family

    return recognise_family(table) == "count"


def _fits_counts(method: Any) -> bool:
    # An estimator keeps to its own loss.
    return isinstance(method, str) and method.partition(":")[0].strip().lower() in _FIT_COUNTS


def _has_classes(table: Table) -> bool:
    levels = table.target_levels or ()
    return table.has_rows and (table.target_is_label or (len(levels) == 2 and are_whole(levels)))


def _labelled(methods: Any, classify: bool, too_slow: list[str]) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        labelled = {str(label): method for label, method in methods.items()}
    else:
        usable = [name for name in METHODS if not (classify and name in _ONLY_REGRESS)]
        if methods is None:
            methods = [name for name in usable if name in _DEFAULTS and name not in too_slow]
        elif isinstance(methods, str) or not isinstance(methods, Iterable):
            methods = [methods]
        # Environments are rarely IDs, so that method runs only by name.
        every = [name for name in usable if name != "within-id"]
        chosen = [each for method in methods for each in (every if method == "all" else [method])]
        labelled = {each if isinstance(each, str) else " ".join(repr(each).split()): each for each in chosen}
    if not labelled:
        raise InputError("There is no method to fit. Name at least one.")
    return labelled


def _named_solver(text: str, classify: bool) -> Solver:
    name, _, settings = text.partition(":")
    name = name.strip().lower()
    if "," in name:
        raise InputError(f"Give the methods in {quote(text)} one by one, with no commas between them.")
    check_choice("method", name, METHODS)
    if classify and name in _ONLY_REGRESS:
        raise InputError(
            f"The method {quote(name)} only regresses, and the target holds classes. To regress on a "
            "target of two numbers, set the loss to 'squared'."
        )
    own = name.replace("-", "_")
    solve = getattr(
        import_module(f"causalinv.learners.solvers.{_SHARED_MODULES.get(own, own)}"), f"solve_{own}"
    )
    known = [p.name for p in signature(solve).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD][1:]
    options = dict(_option(setting, name, known) for setting in settings.split(",") if setting)
    return Solver(partial(solve, **options), CrossEntropyRisks if classify else SquaredRisks)


def _option(setting: str, method: str, known: list[str]) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (equals and name in known):
        takes = f"takes {quote_all(known)}, as in {method}:{known[0]}=VALUE" if known else "takes none"
        raise InputError(f"Unknown setting {quote(setting)}: {method} {takes}.")
    for convert in (int, float):
        with suppress(ValueError):
            return name, convert(text)
    return name, text

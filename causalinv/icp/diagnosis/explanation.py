"""Why a model was rejected: how the environments depart from the likeliest sets of causes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from causalinv._support.errors import InputError
from causalinv.graph.effects.site_effects import SiteRegression
from causalinv.icp.diagnosis.departures import Departure, find_departures
from causalinv.icp.diagnosis.relaxed import Relaxed, relax
from causalinv.icp.diagnosis.residuals import Residuals, columns_of, fit_residuals, kurtoses
from causalinv.icp.invariance.base import SavedTest
from causalinv.icp.result import Discovery
from causalinv.icp.wording import set_name
from causalinv.output.summary import Grid, Section, Summarised, Summary, pvalue_text

# So many sets are explained at most, each at least this share as probable as the best.
_EXPLAINED_SETS, _EXPLAINED_SHARE = 2, 0.25
_SLOPE_SCALES = {"binary": ", with slopes in log odds", "count": ", with slopes in the log of its mean"}


class FittedICP(Protocol):
    """The estimator, which imports this module."""

    discovery_: Discovery | None


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Summarised):
    """What lies behind a search's result. Each part is computed when it is first read.

    Attributes
    ----------
    discovery
        The result that is examined.
    """

    discovery: Discovery

    @property
    def is_needed(self) -> bool:
        """Whether the model is rejected, or passes only with the help of a disputed variable."""
        return self.discovery.model_rejected or bool(self.discovery.disputed)

    @cached_property
    def residuals(self) -> list[Residuals]:
        """The residuals of the smallest accepted set if all is well, and else of the likeliest sets."""
        accepted, table = self.discovery.accepted_sets["set"], self.discovery.table
        if len(accepted) and not self.is_needed:
            return [self._fit(accepted.iloc[0])]
        probable, sets = self.discovery.probable, list[tuple[str, ...]]()
        likeliest = probable.graph.parent_sets(table.target)
        for parents, chance in likeliest:
            # A variable that may be a cause or an effect gets the benefit of the doubt.
            own = tuple(name for name in table.variables if name in (*parents, *probable.unoriented))
            # A set that only adds to a better one would tell the same story.
            if chance >= _EXPLAINED_SHARE * likeliest[0][1] and not any(set(s) <= set(own) for s in sets):
                sets.append(own)
        return [self._fit(own) for own in sets[:_EXPLAINED_SETS]]

    @cached_property
    def departures(self) -> list[Departure]:
        """How the best sets fail to be invariant. Empty unless `is_needed`."""
        if not self.is_needed:
            return []
        fits, alpha = self.residuals, self.discovery.alpha
        has_variances = self.discovery.test.compares_variances
        tails = list(kurtoses(self.discovery.table, fits)) if has_variances else [None] * len(fits)
        return [
            self._with_glm_slopes(found)
            for fit, tail in zip(fits, tails, strict=True)
            for found in find_departures(fit, alpha, tail)
        ]

    @cached_property
    def variance_only(self) -> Relaxed | None:
        """The likeliest set, if its linear fit departs in variance alone."""
        found, test = self.discovery, self.discovery.test
        if not self._kinds or not test.compares_variances or (test.has_residuals and not test.has_slopes):
            return None
        # A generous level, since the mean test has the last word.
        if find_departures(fit := self.residuals[0], found.alpha / 10, None):
            return None
        return (
            relax(found, fit.variables, "variance")
            if found.table.has_rows
            else Relaxed(fit.variables, "variance")
        )

    @cached_property
    def level_only(self) -> Relaxed | None:
        """The likeliest set, if it passes once each environment has its own level, and perhaps noise."""
        found, test = self.discovery, self.discovery.test
        if (
            "mean" not in self._kinds
            or found.table.own_intercepts
            or self.variance_only
            or not test.has_slopes
        ):
            return None
        variables = self.residuals[0].variables
        relaxed = relax(found, variables, "level")
        if relaxed is None and test.compares_variances and found.table.has_rows:
            return relax(found, variables, "level and variance")
        return relaxed

    def summary(self) -> Summary:
        """The diagnosis in words and tables."""
        nothing = Section("Diagnosis", ["The model is not rejected, so there is nothing to explain."])
        return Summary([self._explanation() if self.is_needed else nothing])

    def full_summary(self) -> Summary:
        """The result, and then the diagnosis if there is one."""
        result = self.discovery.summary()
        return Summary([*result.sections, self._explanation()]) if self.is_needed else result

    def to_dict(self) -> dict[str, Any]:
        """The same, for JSON."""
        return {
            "departures": [departure._asdict() for departure in self.departures],
            "variance_only": self.variance_only and self.variance_only._asdict(),
            "level_only": self.level_only and self.level_only._asdict(),
        }

    @property
    def _kinds(self) -> list[str]:
        """The ways in which the likeliest set departs."""
        return [found.kind for found in self.departures if found.set == self.residuals[0].variables]

    def _with_glm_slopes(self, found: Departure) -> Departure:
        """Replace the residuals' slope by the environment's own and the pooled one, if there are such."""
        test, table = self.discovery.test, self.discovery.table
        if found.column is None or not test.has_residuals or not test.has_slopes:
            return found
        columns = columns_of(table, found.set)
        if (fit := SiteRegression.of(table, columns, test.family)) is None:
            return found
        j = columns.index(table.moments.columns.index(found.column))
        own = float(fit.by_environment(j, 0.05)[table.moments.environments.index(found.environment), 0])
        if math.isnan(own) or (pooled := test(columns).coef) is None:
            return found
        return found._replace(own=own, pooled=float(pooled[j]))

    def _fit(self, variables: tuple[str, ...]) -> Residuals:
        return fit_residuals(self.discovery.table, self.discovery.test, variables)

    def _pvalue(self, variables: tuple[str, ...]) -> str:
        test = self.discovery.test
        if isinstance(test, SavedTest):
            return ""
        return f" ({pvalue_text(test(columns_of(self.discovery.table, variables)).pvalue)})"

    def _explanation(self) -> Section:
        blocks: list[str | Grid] = [each.sentence() for each in (self.variance_only, self.level_only) if each]
        if self.discovery.is_restricted:
            blocks.append("The search was restricted, so it may not have tested the sets below.")
        count, family = len(self.discovery.table.moments.environments), self.discovery.test.family
        header = ("departs in", "environments", "most of all", "by", "detail")
        has_slopes = any(found.column and not math.isnan(found.pooled) for found in self.departures)
        scale = _SLOPE_SCALES.get(family, "") * has_slopes
        unit = "the probability" if family in ("binary", "multiclass") else "units"
        for fit in self.residuals:
            rows = [
                (own.kind, f"{own.departing:,} of {count:,}", str(own.environment), own.size, own.detail())
                for own in self.departures
                if own.set == fit.variables
            ]
            subject = f"Given {set_name(fit.variables)}{self._pvalue(fit.variables)}"
            if rows:
                blocks += [f"{subject}, in {unit} of {fit.outcome}{scale}:", Grid(header, rows)]
            else:
                blocks.append(f"{subject}, no single environment stands out in mean, slope or variance.")
        blocks.append(
            "Usual reasons: an environment acts on the target itself, a cause was not measured, or the "
            "relation has another form than the model's."
        )
        return Section("How the likeliest causes fail the test", blocks)


def diagnose(result: "Discovery | FittedICP") -> Diagnosis:
    """Explain a rejected model, or a disputed cause.

    Parameters
    ----------
    result
        A fitted `ICP`, or its ``discovery_``.
    """
    return Diagnosis(as_discovery(result))


def as_discovery(result: "Discovery | FittedICP") -> Discovery:
    """The Discovery itself, or that of a fitted estimator."""
    discovery = getattr(result, "discovery_", result)
    if not isinstance(discovery, Discovery):
        raise InputError(f"This needs a fitted ICP, not an unfitted one or a {type(result).__name__}.")
    return discovery

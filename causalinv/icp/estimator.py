"""Invariant causal prediction as a scikit-learn estimator."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from causalinv._support.errors import InputError
from causalinv.core.table import Table
from causalinv.estimator import EnvironmentEstimator
from causalinv.icp.diagnosis import Diagnosis, diagnose
from causalinv.icp.discovery import DEFAULT_BUDGET, discover
from causalinv.icp.result import Discovery
from causalinv.output.summary import Summary


@dataclass(eq=False, repr=False)
class ICP(EnvironmentEstimator):
    """Invariant causal prediction (Peters, Bühlmann and Meinshausen, 2016).

    A set S of predictors is accepted if a test does not reject that Y given X_S is the same in every
    environment. The causes are the intersection of the accepted sets. If the direct causes of Y are such a
    set, then with probability at least 1 − `alpha` every reported cause is one of them.

    Parameters
    ----------
    alpha
        The level of each test, and so the chance of reporting any false cause.
    test
        "robust" compares intercepts, slopes and variances, and allows for heavy tails. "mean" lets the
        environments change the target's noise. "classic" and "ks" reproduce the R package. Or a function
        of (X, y, environments) that returns a p-value.
    family
        The kind of target: "continuous", "binary", "multiclass", "count", "ordinal" or "survival". "auto"
        tells from its values and type, and from the `events` of `fit`. It lets a count be log-linear or
        linear in its causes.
    model
        A scikit-learn regressor or classifier to use in place of the linear model.
    search
        "exhaustive" tests all 2^d sets. "pruned" finds the same causes by branch and bound, and gives
        bounds for the p-values and intervals: by proof for a linear model, and by a cautious approximation
        for a binary or count target and the mean test. "auto" is exhaustive while that takes seconds.
    budget
        How much work the pruned search may do. The default takes about a minute on two cores. Variables
        still open then go in `undecided_`.
    max_size
        Test only sets of at most this many predictors.
    preselect
        Search only among this many predictors, chosen by forward selection. It can cause false findings.
    candidates
        Test only these sets, each a list of predictors' names.
    before, after
        Predictors that cannot be effects of the target, such as a baseline or a randomised arm, and those
        that cannot be its causes.
    adjust
        Predictors that every set holds. They are never reported as causes.
    own_intercepts
        Whether each environment may have its own level of the target, so that only slopes and noise must be
        invariant.
    confirm
        Whether a cause needs the support of the graph around the target. Slight misfit can make the accepted
        sets share an effect of the target, which the graph exposes. "auto" asks for it under "robust" and
        "mean" with no `model`. False gives the textbook method.
    n_jobs
        Workers for joblib. By default, long searches use all cores.

    Attributes
    ----------
    causes_, disputed_, undecided_
        Lists of names: what all accepted sets share and the graph supports, what it does not support, and
        what the search could not settle.
    model_rejected_
        Whether no set is accepted.
    pvalues_
        By variable, for the hypothesis that it is not a direct cause.
    conf_int_
        By column, the `low` and `high` end of an interval for its causal coefficient.
    accepted_sets_
        A table of up to 1,000 accepted sets, the smallest first.
    discovery_
        All of the above and more, or None after a fit without environments.
    """

    _without_environments = "it names no cause"

    alpha: float = 0.05
    test: str | Callable[..., float] = "robust"
    _: KW_ONLY
    family: str = "auto"
    model: Any = None
    search: str = "auto"
    budget: int = DEFAULT_BUDGET
    max_size: int | None = None
    preselect: int | None = None
    candidates: Iterable[Iterable[str]] | None = None
    before: Iterable[str] | None = None
    after: Iterable[str] | None = None
    adjust: Iterable[str] | None = None
    own_intercepts: bool = False
    confirm: bool | str = "auto"
    n_jobs: int | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        environments: Any = None,
        clusters: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        events: Any = None,
    ) -> Self:
        """Search the columns of X for the causes of y. `environments` gives each row's label.

        The rest describe the study, each as one value per row or the name of a column of X: see
        docs/designs.md.
        """
        side = {"clusters": clusters, "time": time, "sample_weight": sample_weight, "exposure": exposure}
        table = self._as_table(X, y, environments, events=events, **side)
        if environments is not None or len(table.moments.environments) > 1:
            return self.fit_table(table)
        self._warn_of_one_environment(table)
        self._find_nothing(table)
        return self._describe(table)

    def fit_table(self, table: Table) -> Self:
        """Fit to a Table, such as one read from files."""
        self._fit(table)
        return self._describe(table)

    @property
    def probable_causes_(self) -> pd.DataFrame:
        """By variable, its `probability` of being a direct cause, and its `effect` from `low` to `high`."""
        check_is_fitted(self)
        if self.discovery_ is None:
            return pd.DataFrame(np.nan, self.pvalues_.index, ["probability", "effect", "low", "high"])
        return self.discovery_.probable.frame

    @property
    def effects_(self) -> pd.DataFrame:
        """By column of the plausible causes: its `effect`, and the `pvalue` of its being one everywhere."""
        return self._found().probable.by_column

    @property
    def effects_by_environment_(self) -> pd.DataFrame:
        """Each plausible cause's `effect` by environment, and the `pvalue` of its being the same in all."""
        return self._found().probable.by_environment

    def summary(self) -> Summary:
        """The result in plain words, with the diagnosis if the model is rejected."""
        found = self._found()
        # After unpickling there are no rows, and only a linear fit can be diagnosed without them.
        if not found.table.has_rows and (found.test.has_residuals or found.test.family != "continuous"):
            return found.summary()
        return self.diagnose().full_summary()

    def diagnose(self) -> Diagnosis:
        """Which environments depart from the best sets."""
        return diagnose(self._found())

    def _fit(self, table: Table) -> None:
        found = discover(table, **self.get_params(deep=False))
        self.discovery_: Discovery | None = found
        self.causes_, self.disputed_, self.undecided_ = found.causes, found.disputed, found.undecided
        self.model_rejected_, self.accepted_sets_ = found.model_rejected, found.accepted_sets
        self.pvalues_, self.conf_int_ = found.pvalues, found.conf_int

    def _find_nothing(self, table: Table) -> None:
        self.causes_, self.disputed_, self.undecided_ = [], [], []
        self.discovery_, self.model_rejected_ = None, False
        self.pvalues_ = pd.Series(1.0, index=list(table.variables), name="pvalue")
        self.conf_int_ = pd.DataFrame({"low": -np.inf, "high": np.inf}, list(table.moments.columns[:-1]))
        self.accepted_sets_ = pd.DataFrame(columns=["set", "size", "pvalue", "risk"])

    def _found(self) -> Discovery:
        check_is_fitted(self)
        if self.discovery_ is None:
            raise InputError("ICP was fitted without environments, so it tested nothing and names no cause.")
        return self.discovery_

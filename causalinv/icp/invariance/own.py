"""A test of invariance that the user wrote."""

from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from causalinv._support.errors import InputError, quote, quote_all
from causalinv.core.table import Table
from causalinv.icp.fits import SetFit
from causalinv.icp.invariance.base import InvarianceTest


class OwnTest(InvarianceTest):
    """Call ``test(X, y, environments)`` for each set's p-value.

    X is a data frame of the set's numeric columns, which may have none; y and the environments are Series
    of the original values. Nothing is known of the test's model, so there are no risks or intervals.
    """

    def __init__(self, table: Table, test: Callable[..., float], family: str) -> None:
        table.require_rows("Your own test", 'test="classic"')
        super().__init__(table, "own", family)
        self._test = test
        values, codes = table.rows()
        self._predictors = pd.DataFrame(values[:, :-1], columns=table.moments.columns[:-1])
        self._target = pd.Series(values[:, -1], name=table.target)
        if table.target_is_label and table.target_levels is not None:
            self._target = self._target.map(dict(enumerate(table.target_levels)))
        self._environments = pd.Series(codes).map(dict(enumerate(table.moments.environments)))

    @property
    def description(self) -> str:
        return f"your own test, {quote(getattr(self._test, '__name__', type(self._test).__name__))}"

    def __call__(self, columns: Sequence[int]) -> SetFit:
        # Copies, so that a test which writes to its input cannot change the next set's.
        X = self._predictors.iloc[:, list(columns)].copy()
        pvalue = self._test(X, self._target.copy(), self._environments.copy())
        if isinstance(pvalue, bool) or not isinstance(pvalue, Real) or not 0 <= float(pvalue) <= 1:
            raise InputError(
                f"Your own test must return a p-value from 0 to 1, but gave {quote(pvalue)} for the set "
                f"{{{quote_all(X.columns)}}}."
            )
        return SetFit(float(pvalue), np.nan)

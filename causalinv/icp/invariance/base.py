"""The base class of the tests of invariance: all that a search or a diagnosis may ask of one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NoReturn

import numpy as np

from causalinv._support.arrays import Bools, Floats
from causalinv._support.errors import InputError
from causalinv.core.table import Table
from causalinv.icp.fits import Scores, SetFit, SetFits
from causalinv.icp.linear.sums import LinearSums


class InvarianceTest(ABC):
    """A test, bound to one table, that the target given some of its columns is alike in all environments.

    A subclass writes `description` and `__call__`, and overrides the rest where it can do better. Whatever
    else describes the study belongs to the table, so that no search has to pass it on. A test can be
    pickled, for joblib's workers.

    Attributes
    ----------
    table, name, family
        The data, the user's name for the test, and the kind of target.
    batch_size
        How many sets `fit_sets` should be given at once.
    most_listed
        Up to so many variables, testing every set one by one is quick.
    workers
        What batches are best spread over. None if a batch is one pass over the rows, which spreads itself.
    has_residuals
        Whether the model is other than least squares, so that a diagnosis must ask for `residuals`.
    has_slopes
        Whether its model is one of ours with a slope for each column, which a diagnosis can refit and relax.
    compares_slopes
        For a test that compares one number at a time: whether it does so along each column too.
    sums
        Set if the test is one that the compiled searches run themselves.
    has_scores
        Whether it is a score test that offers `scores`. Branch and bound can then screen sets for it.
    alternative
        A test of a second model, where the data leave the form of the relation open. A set is accepted if
        either test accepts it.
    """

    batch_size, most_listed = 256, 13
    workers: Literal["threads", "processes"] | None = "threads"
    has_residuals = has_scores = has_slopes = compares_slopes = False
    sums: LinearSums | None = None
    alternative: "InvarianceTest | None" = None

    def __init__(self, table: Table, name: str, family: str = "continuous") -> None:
        self.table, self.name, self.family = table, name, family

    @property
    @abstractmethod
    def description(self) -> str:
        """A phrase for summaries, such as "the robust test on a logistic model"."""

    @abstractmethod
    def __call__(self, columns: Sequence[int]) -> SetFit:
        """Test the set of the table's columns at these positions, which may be empty."""

    @property
    def compares_variances(self) -> bool:
        """Whether a change in the target's noise alone rejects a set."""
        return self.family == "continuous" and self.name != "mean"

    def many(self, sets: Sequence[Sequence[int]]) -> list[SetFit]:
        """Test several sets of columns."""
        return [self(columns) for columns in sets]

    def fit_sets(self, members: Bools) -> SetFits:
        """Test the sets of columns that the rows of `members` mark."""
        return SetFits.stack(members, self.many([np.flatnonzero(row).tolist() for row in members]))

    def residuals(self, columns: Sequence[int]) -> Floats:
        """If `has_residuals`: y less its fitted mean, shape (outputs, rows), in the table's order."""
        raise NotImplementedError

    def scores(self, columns: Sequence[int]) -> Scores:
        """If `has_scores`: fit these columns, and sum that fit's scores over all of the table's columns."""
        raise NotImplementedError


class SavedTest(InvarianceTest):
    """What a pickled result keeps of its test: what it was, and none of its rows."""

    def __init__(self, test: InvarianceTest, table: Table) -> None:
        super().__init__(table, test.name, test.family)
        self._description, self.has_residuals = test.description, test.has_residuals

    @property
    def description(self) -> str:
        return self._description

    def __call__(self, columns: Sequence[int]) -> NoReturn:
        raise InputError(f"A saved result holds no rows, so it cannot run {self.description}. Fit it again.")

    residuals = __call__

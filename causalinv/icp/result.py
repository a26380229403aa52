"""The result of `causalinv.ICP` as a user receives it: printed, as JSON, or pickled."""

from typing import Any

from causalinv.icp.invariance.base import SavedTest
from causalinv.icp.verdicts import Verdicts
from causalinv.icp.wording import summarise
from causalinv.output.summary import Summarised, Summary


class Discovery(Verdicts, Summarised):
    """What `causalinv.ICP` found: the search's verdicts, and the graph's probabilities."""

    def summary(self) -> Summary:
        """The outcome in plain words, with the variables and the accepted sets."""
        return summarise(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        return {
            "target": self.table.target,
            "outcome": self.outcome,
            "causes": self.causes,
            "disputed": self.disputed,
            "undecided": self.undecided,
            "model_rejected": self.model_rejected,
            "probable_causes": self.probable.frame.to_dict("index"),
            "effects": self.probable.by_column.to_dict("index"),
            "effects_by_environment": self.probable.by_environment.to_dict("records"),
            "probable_effects": self.probable.consequences,
            "verdicts": self.verdicts,
            "pvalues": self.pvalues.to_dict(),
            "conf_int": dict(zip(self.conf_int.index, self.conf_int.to_numpy().tolist(), strict=True)),
            "alpha": self.alpha,
            "test": self.test.description,
            "is_exhaustive": self.is_exhaustive,
            "restrictions": self.restrictions,
            "n_accepted": self.n_accepted,
            "accepted_sets": self.accepted_sets.to_dict("records"),
            "notes": self.notes,
        }

    def __getstate__(self) -> dict[str, Any]:
        """A saved result may be shared, so it keeps the Moments and leaves the rows behind."""
        table = self.table.without_rows()
        return vars(self) | {"table": table, "test": SavedTest(self.test, table)}

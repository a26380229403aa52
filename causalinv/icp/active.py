"""Which variable to intervene on next."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalinv._support.errors import check_choice
from causalinv.icp.diagnosis.explanation import FittedICP, as_discovery
from causalinv.icp.result import Discovery
from causalinv.output.summary import Grid, Section, Summarised, Summary

_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Suggestion(Summarised):
    """The next experiment.

    Attributes
    ----------
    variable
        The one to intervene on, or None if no intervention on a predictor can help.
    reason
        Why, in a sentence.
    scores
        The candidates, best first: ``share`` of the accepted sets that hold each, ``relevance``, which is its
        probability of being a direct cause, and ``score``, their product.
    """

    variable: str | None
    reason: str
    scores: pd.DataFrame

    def summary(self) -> Summary:
        """The suggestion and the best candidates."""
        rows = list(self.scores.head(_SHOWN).itertuples())
        grid = [Grid(("variable", *self.scores.columns), rows)] if self.variable is not None else []
        return Summary([Section("Next intervention", [self.reason, *grid])])


def suggest_intervention(result: Discovery | FittedICP, *, done: Iterable[str] = ()) -> Suggestion:
    """Name the open variable that is most likely to be a parent of the target.

    The idea is that of active ICP (Gamella and Heinze-Deml, 2020).

    A strong shift of a parent rejects every set that lacks it, which makes it a cause in one round. A parent
    is probable in the graph, and is in many of the accepted sets. So the score is

        (accepted sets that hold the variable + 1/2)/(accepted sets + 1) × its probability of being a cause.

    Parameters
    ----------
    result
        A fitted `ICP`, or its ``discovery_``.
    done
        Variables that were intervened on already, or that cannot be.
    """
    discovery = as_discovery(result)
    names, done = list(discovery.table.variables), [done] if isinstance(done, str) else list(done)
    for name in done:
        check_choice("variable", name, names)
    accepted = discovery.accepted_sets["set"]
    if not discovery.is_exhaustive or discovery.n_accepted > len(accepted):
        # A partial list favours whatever the search met first.
        accepted = accepted[:0]
    candidates = sorted(set(names) - {*done, *discovery.causes, *discovery.probable.known.adjust})
    holding = np.array([sum(name in found for found in accepted) for name in candidates])
    shares = (holding + 0.5) / (len(accepted) + 1)
    relevance = np.array([discovery.probable.probabilities[name] for name in candidates])
    scores = pd.DataFrame({"score": shares * relevance, "share": shares, "relevance": relevance}, candidates)
    scores = scores.iloc[np.lexsort([-shares, -scores["score"].round(9)])]
    if discovery.model_rejected:
        return Suggestion(None, "The model is rejected, and no intervention can restore a set.", scores)
    if scores.empty:
        return Suggestion(None, "Every predictor is a known cause or is listed as done.", scores)
    best, target = scores.index[0], discovery.table.target
    reason = f"Intervene on {best}. If it is a parent of {target}, a strong shift will show that."
    if scores["relevance"].max() < 0.25:
        reason += " No open variable is a likely cause, so there may be no parent left to find."
    return Suggestion(best, reason, scores)

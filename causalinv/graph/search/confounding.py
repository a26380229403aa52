"""Edges that an unmeasured common cause of their two ends explains better."""

import math
from dataclasses import replace

import numpy as np

from causalinv._support.arrays import Floats
from causalinv.graph.score import mechanism as row
from causalinv.graph.score.scores import Mechanism, Scorer
from causalinv.graph.search.posterior import Posterior
from causalinv.graph.search.tables import bit_values, member_probabilities, members

# The prior odds of an edge against a hidden common cause.
_PRICE = math.log(100)
_MOST_SHARED = 8


def without_confounded(posterior: Posterior) -> Posterior:
    """Withdraw each edge a → b for which "a and b share part of their noise" is the likelier story.

    The two differ where a is moved by its own parents or by an environment: an effect of a follows, and a
    variable that shares its noise does not. A graph can mimic the latter only by giving b the parents of a as
    well, or changes wherever a has them. So only edges with one of those signs are tried. In a tangled
    table the signs are everywhere, and none is.
    """
    if posterior.plain_order is not None:
        return posterior
    data, is_edge, fits = posterior.scorer.variables, posterior.best_graph, posterior.mechanisms
    is_plain = (data.widths == 1) & (data.links[data.starts[:-1]] == row.LINEAR)
    marks = np.vstack([is_edge, posterior.is_changed.T]).astype(np.float32)
    is_suspect = is_edge & (marks.T @ marks > 0) & is_plain & is_plain[:, None]
    chances, probabilities = list(posterior.set_probabilities), posterior.probabilities.copy()
    confounded: dict[tuple[int, int], float] = {}
    for b in np.flatnonzero(is_suspect.any(axis=0)).tolist():
        candidates, best = posterior.candidates[b], 0.5
        parents = np.flatnonzero(is_edge[:, b])
        for a in (a for a in parents.tolist() if is_suspect[a, b] and a in candidates):
            shared = [i for i in parents.tolist() if is_edge[i, a] and i in candidates][:_MOST_SHARED]
            others = [i for i in parents.tolist() if i != a and i not in shared]
            inputs = np.flatnonzero(is_edge[:, a]).tolist()
            chance, subsets = _compare(posterior.scorer, a, inputs, fits[a][0], b, others, shared)
            if chance > best:
                best, story = chance, (a, others, shared, subsets)
        if best > 0.5:
            a, others, shared, subsets = story
            values = bit_values([candidates], len(is_edge))[0]
            chances[b] = (1 - best) * chances[b]
            places = values[others].sum() + members(len(shared)).astype(int) @ values[shared]
            chances[b][places] += best * subsets
            probabilities[candidates, b] = member_probabilities(chances[b])
            probabilities[b, a] *= 1 - best
            confounded[a, b] = best
    if not confounded:
        return posterior
    return replace(posterior, probabilities=probabilities, set_probabilities=chances, confounded=confounded)


def _compare(
    scorer: Scorer, a: int, inputs: list[int], fit: Mechanism, b: int, others: list[int], shared: list[int]
) -> tuple[float, Floats]:
    """The probability that b depends on a's noise rather than on a, and then that of each subset of `shared`.

    `inputs` are the parents of a. Those of b are `others`, a and `shared`, which are parents of a too.
    """
    data = scorer.variables
    kept = [b, a, a, *others, *shared]
    columns, sources = data.columns_of(kept), data.columns_of([*inputs, a])
    covariances, means = data.covariances[np.ix_(columns, columns)], data.means[columns]
    # The second a becomes its noise, over the noise's variance: what b shares with it is a fixed covariance.
    weights = np.append(-fit.slopes, 1) * np.sqrt(fit.fits[row.VARIANCE].mean())
    crosses = data.covariances[np.ix_(columns, sources)].transpose(0, 2, 1) @ weights / fit.fits[row.VARIANCE]
    covariances[2], covariances[:, 2], means[2] = crosses, crosses, 0
    covariances[2, 2] = fit.fits[row.VARIANCE].mean() / fit.fits[row.VARIANCE]
    starts = np.cumsum([0, *data.widths[kept]])
    local = replace(data, starts=starts, means=means, covariances=covariances, links=data.links[columns])
    local = replace(local, pair_effects=data.pair_effects[kept][:, kept])
    scorer = replace(scorer, variables=local, is_known=scorer.is_known[kept], working=None)
    fixed, optional = list(range(3, 3 + len(others))), np.arange(3 + len(others), len(kept))
    by_edge, by_noise = (scorer.score_subsets(0, np.array([k, *fixed]), optional) for k in (1, 2))
    total = np.logaddexp.reduce(by_noise)
    log_odds = total - _PRICE - np.logaddexp.reduce(by_edge)
    return (1 + math.tanh(log_odds / 2)) / 2, np.exp(by_noise - total)

"""A fit on the target's probable parents, or on its stable blanket, averaged over the graph's doubts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from causalinv._support.arrays import Floats
from causalinv._support.errors import check_choice, option, quote, quote_all
from causalinv._support.parameters import check_level
from causalinv.core.least_squares import pseudo_inverse
from causalinv.core.precision import RANK_TOLERANCE, pooled_scales, sample_sizes
from causalinv.learners.linear_fit import LinearFit
from causalinv.learners.roles import Sets, merged
from causalinv.learners.table_risks import SquaredRisks, TableRisks
from causalinv.output.summary import Grid, Section

USES = ("parents", "stable")
# A column that lowers the risk by less than this share adds nothing worth a doubt about it.
NEGLIGIBLE = 0.01
# The level at which the stable blanket is found not to be invariant after all.
_LEVEL = 0.001
# A fit is by far the steadier if it loses this many times less to the environments' own fits.
_STEADIER = 30.0

_Risk = Callable[[tuple[str, ...]], float]


class Choice(NamedTuple):
    """The sets of variables to fit on, each environment's weight in those fits, and notes for a reader."""

    sets: Sets
    mixture: Floats
    notes: list[str]


def solve_causal(risks: TableRisks, alpha: float = 0.05) -> LinearFit:
    """Average the fits on the target's probable parents. See `causalinv.CausalRegression`."""
    choice = choose_sets(risks, "parents")
    likeliest, rivals = set(choice.sets[0][0]), []
    # A neighbour whose direction is unknown may be a parent or not, whichever way the model leans.
    for name in () if risks.is_brief else risks.roles.undirected:
        own = tuple(other for other in risks.table.variables if other in likeliest ^ {name})
        rivals.append((_varying(risks, own, choice.mixture), 0.0))
    return _average("Causal predictor", risks, choice, alpha, rivals)


def solve_stable(risks: TableRisks, alpha: float = 0.05) -> LinearFit:
    """Average the fits on all that predicts the target and is left undisturbed by the environments."""
    return _average("Stable predictor", risks, choose_sets(risks, "stable"), alpha, [])


def choose_sets(risks: TableRisks, use: str, may_leave_out: bool = True) -> Choice:
    """What to fit on, by the graph. It `may_leave_out` the environments that change the target."""
    check_choice("use", use, USES)
    roles, labels, target = risks.roles, risks.table.moments.environments, quote(risks.table.target)
    changed, notes = roles.target_changed_in, list(roles.notes)
    usual = risks.shares * [label not in changed for label in labels]
    usual = usual / usual.sum() if changed and usual.sum() > 0.5 else risks.shares
    mixture = risks.shares
    if use == "parents":
        if may_leave_out and usual is not mixture and _are_outliers(risks.on(roles.parent_sets[0][0]), usual):
            mixture = usual
        risk = cache(partial(_lowest_risk, risks, mixture))
        sets = [(_without_proxies(risks, own, risk), p) for own, p in roles.parent_sets]
        sets = merged([(_varying(risks, _with_earlier(risks, own, risk), mixture), p) for own, p in sets])
        notes += _notes_on_parents(risks, sets)
    else:
        chosen = [(*_stable_set(risks, own, usual), p) for own, p in roles.parent_sets]
        sets = merged([(own, p) for own, _, p in chosen])
        notes += chosen[0][1]
        elsewhere = {name for own, _ in sets for name in own} - set(chosen[0][0])
        if kept := [name for name in roles.disturbed(roles.parent_sets[0][0]) if name in elsewhere]:
            notes.append(f"The graph is not sure of that for {quote_all(kept)}, which the average may use.")
    if changed:
        left_out = "" if mixture is risks.shares else ", which the fit leaves out"
        notes.append(
            f"The mechanism of {target} itself seems to change in {quote_all(changed, 5)}{left_out}. No "
            "choice of columns protects against that."
        )
    return Choice(sets, mixture, notes)


def inclusion(sets: Sets, variables: Iterable[str]) -> dict[str, float]:
    """By variable, the weight of the sets that hold it."""
    return {name: min(sum((p for own, p in sets if name in own), 0.0), 1.0) for name in variables}


def sets_section(sets: Sets) -> Section:
    """The averaged sets, as a table."""
    rows = [(", ".join(own) or "(none)", probability) for own, probability in sets]
    return Section("Sets that were averaged", [Grid(["variables", "weight"], rows)])


def _notes_on_parents(risks: TableRisks, sets: Sets) -> list[str]:
    roles, notes = risks.roles, []
    safe, undirected = {*roles.sure, *roles.earlier}, set(roles.undirected) - set(roles.twins)
    doubtful = [
        f"{quote(name)} ({share:.0%})"
        for name, share in inclusion(sets, risks.table.variables).items()
        if name in undirected or (share > 0.2 and (share < 0.9 or name not in safe))
    ]
    if doubtful:
        notes.append(
            f"These may not be direct causes, and get these shares of their effects: {', '.join(doubtful)}."
        )
    if roles.twins:
        notes.append(
            f"Left out: {quote_all(roles.twins)}, which may be a second reading of the target's causes."
        )
    return [" ".join([*notes, f"Name the causes that you know in {option('before')}."])] if notes else []


def _lowest_risk(risks: TableRisks, mixture: Floats, names: tuple[str, ...]) -> float:
    narrow = risks.on(names)
    return float(mixture @ narrow.values(narrow.minimise(mixture)))


def _varying(risks: TableRisks, names: tuple[str, ...], mixture: Floats) -> tuple[str, ...]:
    """Those that vary in the environments that are fitted, which say nothing of the others' slopes."""
    moments = risks.table.moments
    squares = moments.covariances.diagonal(0, 1, 2) + np.square(moments.means - mixture @ moments.means)
    varies = mixture @ squares > RANK_TOLERANCE * pooled_scales(moments) ** 2
    return tuple(name for name in names if varies[risks.columns_of([name])].any())


def _with_earlier(risks: TableRisks, parents: tuple[str, ...], risk: _Risk) -> tuple[str, ...]:
    """Add, by Schwarz's criterion, what the user knows to be no effect: it needs no edge to be safe."""
    for name in (name for name in risks.roles.earlier if name not in parents):
        more = tuple(other for other in risks.table.variables if other in (*parents, name))
        gain = risks.deviance_gaps(risk(parents), risk(more))
        rows = sample_sizes(risks.table.moments).sum() / risks.design_effect
        if rows * gain > len(risks.table.variables[name]) * risks.outputs * np.log(rows):
            parents = more
    return parents


def _without_proxies(risks: TableRisks, parents: tuple[str, ...], risk: _Risk) -> tuple[str, ...]:
    """Drop the target's twins, and each doubtful parent or effect of the others that adds almost nothing.

    A second reading of the same causes looks like a weak parent as soon as the model is slightly wrong, and
    it ruins the predictions if a new environment recalibrates it.
    """
    likeliest = risks.roles.parent_sets[0][0]
    parents = tuple(name for name in parents if name not in risks.roles.twins)
    for name in dict.fromkeys([*risks.roles.siblings(parents), *(p for p in parents if p not in likeliest)]):
        fewer = tuple(other for other in parents if other != name)
        parents = fewer if risk(fewer) < (1 + NEGLIGIBLE) * risk(parents) else parents
    return parents


def _stable_set(
    risks: TableRisks, parents: tuple[str, ...], usual: Floats
) -> tuple[tuple[str, ...], list[str]]:
    """What to use beside these parents, and a note on the changing effects if there are any."""
    stable = risks.roles.blanket(parents, is_stable=True)
    if not (disturbed := risks.roles.disturbed(parents)):
        return stable, []
    whole = risks.roles.blanket(parents, is_stable=False)
    effects = f"{quote_all(disturbed)}, as probable effects of {quote(risks.table.target)} that change"
    is_sure = any(name in risks.roles.directed for name in disturbed)
    if _is_futile(risks.on(stable), risks.on(whole), usual, is_sure):
        return whole, [f"No set is surely stable, and leaving out {effects}, would cost more than it saves."]
    return stable, [f"Left out: {effects}."]


def _is_futile(stable: TableRisks, whole: TableRisks, usual: Floats, is_sure: bool) -> bool:
    """Whether leaving out the changing effects buys no stability, and costs accuracy in a new environment.

    It buys none if the rest is not invariant even where the target's mechanism is the `usual` one, or if the
    target changes so much that its effects are by far the steadier guide. Unless the graph `is_sure` that any
    is an effect, the cost alone decides.
    """
    own = np.maximum([risks.lowest_risks() for risks in (stable, whole)], stable.resolution)
    floors = own @ stable.shares
    gaps = np.array([risks.values(risks.minimise()) for risks in (stable, whole)]) @ stable.shares - floors
    # The pooled fit leans towards the environments at hand, and so away from a new one.
    expected = floors + gaps * (len(usual) + 1) / max(len(usual) - 1, 1)
    is_steadier = gaps[0] > _STEADIER * max(gaps[1], NEGLIGIBLE * floors[0])
    rows = sample_sizes(stable.table.moments) * (usual > 0) / stable.design_effect
    is_rejected = rows @ _misfits(stable, usual) > chdtri(np.count_nonzero(usual) * stable.dimension, _LEVEL)
    return bool(expected[1] < expected[0] and (is_steadier or is_rejected or not is_sure))


def _are_outliers(risks: TableRisks, usual: Floats) -> bool:
    """Whether the environments that are not `usual` stand apart, as experiments on the target would.

    If they miss the usual fit by little more than the usual ones do, the sites merely vary. A new one may
    be like any of them, and using them all costs at most a few times what chance does.
    """
    misfits = _misfits(risks, usual)
    return bool(misfits.max() > _STEADIER * (usual @ misfits))


def _misfits(risks: TableRisks, usual: Floats) -> Floats:
    """What each environment loses to its own fit, per row, under the fit to the `usual` ones."""
    return risks.deviance_gaps(risks.values(risks.minimise(usual)), risks.lowest_risks())


def _average(method: str, risks: TableRisks, choice: Choice, alpha: float, rivals: Sets) -> LinearFit:
    """The `rivals` have no weight in the average, but the intervals cover theirs."""
    check_level(alpha)
    table, (sets, mixture, notes) = risks.table, choice
    probabilities = inclusion(sets, table.variables)
    fitted = [*sets, *rivals]
    narrow = risks.on([name for name in table.variables if any(name in own for own, _ in fitted)])
    chances, weights, errors = np.array([p for _, p in fitted]), [], []
    for own, _ in fitted:
        used = narrow.columns_of(own)
        basis = narrow.features_of(used)
        weights.append(narrow.descend(mixture, np.zeros(narrow.dimension), basis)[0])
        if not risks.is_brief:
            errors.append(narrow.standard_errors(_covariance(narrow, weights[-1], basis, mixture), used))
    details = {"sets": sets, "probabilities": probabilities}
    fit = narrow.fit(method, chances @ weights, details=details, notes=notes, sections=[sets_section(sets)])

    def widen(values: Floats) -> Floats:
        wide = np.zeros((*values.shape[:-1], len(table.moments.columns) - 1))
        wide[..., risks.columns_of(narrow.table.variables)] = values
        return wide

    fit = replace(fit, encoding=table.encoding, coef=widen(fit.coef))
    if risks.is_brief:
        return fit
    stderrs = widen(np.array(errors)).reshape(len(fitted), -1)
    coefs = widen(np.array([narrow.predictor(w)["coef"] for w in weights])).reshape(stderrs.shape)
    coefs[stderrs == 0] = 0
    spread = np.sqrt(chances @ (stderrs**2 + (coefs - chances @ coefs) ** 2))
    stderrs *= risks.units.student_ratio(alpha / 2) if risks.units else 1.0
    ends, z = _mixture_quantiles(chances, coefs, stderrs, alpha), -ndtri(alpha / 2)
    for coef, stderr in zip(coefs[len(sets) :], stderrs[len(sets) :], strict=True):
        ends[:, 0], ends[:, 1] = (
            np.fmin(ends[:, 0], coef - z * stderr),
            np.fmax(ends[:, 1], coef + z * stderr),
        )
        spread = np.maximum(spread, (ends[:, 1] - ends[:, 0]) / (2 * z))
    return fit.with_intervals(spread, alpha, ends)


def _covariance(risks: TableRisks, weights: Floats, basis: Floats, mixture: Floats) -> Floats:
    """Of the weights that minimise the mixture's risk within `basis`. Each environment has its own noise."""
    bread = basis @ pseudo_inverse(basis.T @ risks.hessian(weights, mixture) @ basis) @ basis.T
    if risks.units is not None:
        shares = (mixture / risks.counts)[risks.table.rows().codes, None]
        return risks.units.covariance(risks.row_gradients(weights) * shares @ bread, basis.shape[1])
    precisions = risks.dispersion() * mixture**2 / sample_sizes(risks.table.moments)
    if isinstance(risks, SquaredRisks):
        rows = sample_sizes(risks.table.moments) @ (mixture > 0)
        precisions *= 2 * risks.values(weights) * rows / max(rows - basis.shape[1], 1)
    return bread @ risks.hessian(weights, precisions) @ bread


def _mixture_quantiles(chances: Floats, means: Floats, sds: Floats, alpha: float) -> Floats:
    """For each column, the central interval of a mixture of normals, of which some may be a point at 0."""
    levels, sds = np.array([[alpha / 2], [1 - alpha / 2]]), sds + 1e-300
    low, high = np.min(means - 10 * sds, axis=0) + 0 * levels, np.max(means + 10 * sds, axis=0) + 0 * levels
    scale = high - low + 1e-280
    for _ in range(50):
        middle = (low + high) / 2
        with np.errstate(over="ignore"):
            is_below = chances @ ndtr((middle[:, None] - means) / sds) < levels
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return np.where((low <= 1e-12 * scale) & (high >= -1e-12 * scale), 0.0, high).T

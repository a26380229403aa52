"""Signs that a result would not survive a small change to the data or the level."""

from causalinv.icp.diagnosis.residuals import columns_of
from causalinv.icp.invariance.linear import LinearTest
from causalinv.icp.result import Discovery
from causalinv.icp.wording import set_name

# A p-value within this factor of α is near it.
_NEAR = 2.0
# Accepted sets predict far worse if even the best has this many times the loss of the fit on everything.
_FAR_WORSE = 2.0


def fragility(discovery: Discovery) -> list[str]:
    """One sentence for each sign that is present."""
    if discovery.accepted_sets.empty:
        return []
    return [*_near_alpha(discovery), *_poor_predictions(discovery)]


def _near_alpha(discovery: Discovery) -> list[str]:
    alpha, found = discovery.alpha, []
    # The list of accepted sets is capped, but the variables' p-values cover every set that is not the whole.
    best = max([*discovery.accepted_sets["pvalue"], *discovery.pvalues[list(discovery.table.variables)]])
    if discovery.is_exhaustive and best < _NEAR * alpha:
        found.append(
            f"The model is barely accepted: no set has a p-value above {best:.2g}, and α is {alpha:g}."
        )
    near = {
        name: pvalue
        for name, pvalue in discovery.pvalues.sort_values().items()
        if alpha / _NEAR < pvalue < _NEAR * alpha and discovery.is_exhaustive
    }
    if near and not found:
        listed = ", ".join(f"{name} (p = {pvalue:.2g})" for name, pvalue in near.items())
        found.append(f"Near α = {alpha:g}, so that a little more data could change the verdict: {listed}.")
    return found


def _poor_predictions(discovery: Discovery) -> list[str]:
    accepted, table, test = discovery.accepted_sets, discovery.table, discovery.test
    if discovery.is_restricted or accepted["risk"].isna().all():
        return []
    best = accepted.loc[accepted["risk"].idxmin()]
    # A linear test's risk needs only Moments.
    model = test if test.has_residuals else LinearTest(table, "classic")
    least = model(columns_of(table, list(table.variables))).risk
    if best["risk"] <= _FAR_WORSE * least:
        return []
    is_listed = discovery.is_exhaustive and discovery.n_accepted == len(accepted)
    return [
        f"The accepted sets predict far worse than all the predictors together. The best"
        f"{'' if is_listed else ' of those listed'}, {set_name(best['set'])}, has a loss of "
        f"{best['risk']:.3g} against {least:.3g}. That is natural if some predictors are effects of the "
        "target. If none is, these sets may have passed only because their large errors hide the differences."
    ]

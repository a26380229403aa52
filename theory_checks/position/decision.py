"""Decide linear general position: look for a witness, try the proofs, then look on with measured power."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, quote
from theory_checks.algebra.deadline import Deadline, OutOfTime
from theory_checks.moment_input import AffineMaps
from theory_checks.position.confirmation import Confirmation
from theory_checks.position.macaulay import prove_by_macaulay
from theory_checks.position.minors import decide_by_minors
from theory_checks.position.power import PLANTED, PlantedFailures
from theory_checks.position.result import Decision, GeneralPosition
from theory_checks.position.search import Candidate, WitnessSearch

LARGEST_DIMENSION = 64
_CANDIDATES_PER_BATCH = 4
_FEWEST_STARTS = 512
_STARTS_AHEAD = 6000
# Below this relative distance from losing rank, a verdict from floats might rest on their round-off.
_CLEAR_OF_ROUND_OFF = 1e-6


def general_position(
    second_moments: Any,
    noise_moments: Any,
    degree: int = 1,
    *,
    time_limit: float = 9.0,
    random_state: int | np.random.Generator | None = 0,
) -> GeneralPosition:
    """Decide whether m environments lie in linear general position of degree r (Assumption 3.7).

    They do if m > d − r + d/r and, for every real x ≠ 0, the vectors Σ_e x − b_e span more than d − r
    dimensions. "holds" always rests on a proof. Beyond the proofs' reach, the answer is "holds numerically"
    if the search finds no witness, though with half the effort it finds every one of 100 failures that are
    planted in the same instance. That is evidence, and no proof.

    Parameters
    ----------
    second_moments
        Σ_e = E[XX'], shape (m, d, d), with d ≤ 64. Integers, fractions, text such as "1/3", and floats that
        are all simple fractions are treated exactly. Other floats fail if a change within their round-off
        would make them fail.
    noise_moments
        b_e = E[Xε], shape (m, d), where ε is the target's noise.
    degree
        The rank r of the representation, from 1 to d.
    time_limit
        Seconds of processor time, after which the answer is "undecided".
    random_state
        Seeds the search for a witness.
    """
    deadline = Deadline(time_limit)
    maps = AffineMaps.read(second_moments, noise_moments, "noise_moments")
    if (d := maps.dimension) > LARGEST_DIMENSION:
        raise InputError(f"General position is decided up to {LARGEST_DIMENSION} dimensions, not {d}.")
    if isinstance(degree, bool) or not isinstance(degree, Integral) or not 1 <= degree <= d:
        raise InputError(f"degree must be a whole number from 1 to d = {d}, not {quote(degree)}.")
    rng, degree = np.random.default_rng(random_state), int(degree)
    search, planted = WitnessSearch(maps, degree, rng), PlantedFailures(maps, degree, rng)
    decision = _decide(maps, degree, search, planted, deadline)
    effort = float(search.smallest_margin), search.starts, planted.tried, planted.found
    return GeneralPosition(d, degree, len(maps.blocks), *decision, *effort)


def _decide(
    maps: AffineMaps, degree: int, search: WitnessSearch, planted: PlantedFailures, deadline: Deadline
) -> Decision:
    confirmation = Confirmation(maps, degree, search.backward_errors, deadline)

    def confirm(candidates: list[Candidate]) -> Decision | None:
        if maps.exact is None:
            method = "At the witness, G(x) loses rank to within round-off."
            return next((Decision("fails", method, x) for x, is_zero in candidates if is_zero), None)
        attempts = (confirmation.by_rounding, confirmation.by_refining)
        decisions = (attempt(x) for attempt in attempts for x, _ in candidates[:_CANDIDATES_PER_BATCH])
        return next(filter(None, decisions), None)

    def keep_searching(starts: int) -> Decision | None:
        while search.starts < starts:
            deadline.check()
            if decision := confirm(search.next_batch()):
                return decision
        return None

    def by_minors() -> Decision | None:
        with suppress(OutOfTime):
            if maps.exact is not None or search.smallest_error > _CLEAR_OF_ROUND_OFF:
                return decide_by_minors(maps, degree, deadline.share(0.7))
        return None

    def is_clear_of_zero() -> bool:
        return search.smallest_relative_margin > _CLEAR_OF_ROUND_OFF

    def by_measured_search() -> Decision:
        starts = _FEWEST_STARTS
        while not (decision := keep_searching(starts)):
            deadline.check()
            if is_clear_of_zero() and planted.search_on(search.starts // 2):
                # Where the planted failures are hard to find, a real one is too, and it ends all the work.
                starts = max(starts, min(4 * planted.further_starts, _STARTS_AHEAD))
            elif planted.found == PLANTED and is_clear_of_zero() and search.starts >= 2 * planted.most_starts:
                return Decision("holds numerically", f"This is no proof. {grounds()}")
            else:
                starts = search.starts + 1
        return decision

    def grounds() -> str:
        searched = f"The search confirmed no witness from {search.starts:,} starts"
        if not is_clear_of_zero():
            return f"{searched}, but G(x) comes close to losing rank."
        if not planted.tried:
            return f"{searched}."
        within = f", each within {planted.most_starts:,} starts" if planted.found else ""
        return f"{searched}. Of {planted.tried} failures planted here, it found {planted.found}{within}."

    # A proof costs more, the further r is below d. So that much more searching comes before it.
    with suppress(OutOfTime):
        return (
            confirm(search.obvious())
            or keep_searching(4 ** min(maps.dimension - degree, 4) - 4)
            or prove_by_macaulay(maps, degree, deadline)
            or keep_searching(_FEWEST_STARTS)
            or by_minors()
            or by_measured_search()
        )
    return Decision("undecided", f"The time ran out with no proof. {grounds()}")

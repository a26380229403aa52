"""Decide linear general position: look for a witness, try the proofs, then look for as long as allowed."""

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
from theory_checks.position.result import Decision, GeneralPosition
from theory_checks.position.search import Candidate, WitnessSearch

LARGEST_DIMENSION = 64
_CANDIDATES_PER_BATCH = 4
# Below this backward error, an exact proof about floats might rest on their round-off.
_CLEAR_OF_ROUND_OFF = 1e-6


def general_position(
    second_moments: Any,
    noise_moments: Any,
    degree: int = 1,
    *,
    budget: float = 8.0,
    random_state: int | np.random.Generator | None = 0,
) -> GeneralPosition:
    """Decide whether m environments lie in linear general position of degree r (Assumption 3.7).

    They do if m > d − r + d/r and, for every real x ≠ 0, the vectors Σ_e x − b_e span more than d − r
    dimensions. "holds" always rests on a proof, never on the search having found nothing.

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
    budget
        Seconds of processor time, after which the answer is "undecided".
    random_state
        Seeds the search for a witness.

    Returns
    -------
    GeneralPosition
        The ``verdict`` ("holds", "fails" or "undecided"), and a ``witness`` or a ``margin``.
    """
    deadline = Deadline(budget)
    maps = AffineMaps.read(second_moments, noise_moments, "noise_moments")
    if maps.dimension > LARGEST_DIMENSION:
        raise InputError(
            f"General position is decided up to {LARGEST_DIMENSION} dimensions, not {maps.dimension}."
        )
    if isinstance(degree, bool) or not isinstance(degree, Integral) or not 1 <= degree <= maps.dimension:
        raise InputError(
            f"degree must be a whole number from 1 to d = {maps.dimension}, not {quote(degree)}."
        )
    search = WitnessSearch(maps, int(degree), np.random.default_rng(random_state))
    decision = _decide(maps, int(degree), search, deadline)
    return GeneralPosition(
        maps.dimension, int(degree), len(maps.blocks), *decision, float(search.smallest_margin)
    )


def _decide(maps: AffineMaps, degree: int, search: WitnessSearch, deadline: Deadline) -> Decision:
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

    with suppress(OutOfTime):
        if decision := (
            confirm(search.obvious())
            or keep_searching(4 ** min(maps.dimension - degree, 4))
            or prove_by_macaulay(maps, degree, deadline)
            or keep_searching(64)
            or by_minors()
            or keep_searching(200 * maps.dimension**2)
        ):
            return decision
    return Decision("undecided", f"No proof was found, and no witness from {search.starts:,} starts.")

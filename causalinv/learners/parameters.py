"""Checks of the learners' numeric options."""

import math
from numbers import Real
from typing import Any

from causalinv.errors import InputError, quote


def check_number(name: str, value: Any, *, allow_infinity: bool = False) -> float:
    """Refuse a value unless it is a number of 0 or more."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and value >= 0 and (allow_infinity or math.isfinite(value))):
        allowed = "a number from 0 to inf" if allow_infinity else "a finite number, 0 or more"
        raise InputError(f"{name} must be {allowed}, not {quote(value)}.")
    return float(value)

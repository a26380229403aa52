"""Checks of numeric options."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from causalinv._support.errors import InputError, option, quote


def check_number(name: str, value: Any, *, allow_infinity: bool = False) -> float:
    """Refuse a value unless it is a number of 0 or more."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and value >= 0 and (allow_infinity or math.isfinite(value))):
        allowed = "a number from 0 to inf" if allow_infinity else "a finite number, 0 or more"
        raise InputError(f"{name} must be {allowed}, not {quote(value)}.")
    return float(value)


def check_whole(name: str, value: Any, least: int) -> int:
    """Refuse a value unless it is a whole number of `least` or more."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {quote(value)}.")
    return int(value)


def check_jobs(n_jobs: Any) -> None:
    """Refuse a number of workers that joblib would not take."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        name = option("n_jobs", flag="--jobs")
        raise InputError(f"{name} must be a whole number other than 0, not {quote(n_jobs)}.")


def check_level(alpha: Any) -> None:
    """Refuse a test's level unless it lies strictly between 0 and 1."""
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise InputError(f"alpha must be a number between 0 and 1, not {quote(alpha)}.")


def check_seed(random_state: Any) -> int:
    """A whole number as it is, or one drawn from a NumPy Generator or RandomState, or from nothing."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return check_whole("random_state", random_state, least=0)

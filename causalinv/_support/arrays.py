"""The array types that appear in signatures, and the checks that turn an argument into one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalinv._support.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def finite_array(name: str, values: ArrayLike) -> Floats:
    """The argument `name` as an array of finite floats."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a rectangular array of real numbers.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} has a missing or infinite value.")
    return array


def weights_array(name: str, values: ArrayLike, width: int) -> Floats:
    """The argument `name` as finite floats, `width` of them in the last axis."""
    array = finite_array(name, values)
    if array.shape[-1:] != (width,):
        raise InputError(f"{name} needs {width} entries in its last axis, but has shape {array.shape}.")
    return array

"""Seeds, and the stream of random numbers that each noise term has to itself."""

import struct
import threading
from hashlib import blake2b
from numbers import Integral

import numpy as np

from causalinv._support.errors import InputError, quote

RandomState = int | np.random.Generator | np.random.RandomState | np.random.SeedSequence | None

_per_thread = threading.local()


def as_generator(random_state: RandomState) -> np.random.Generator:
    """A generator of its own for a seed, or the one given. NumPy's global state is never used."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**32, size=4, dtype=np.uint64))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number from 0 up, not {quote(random_state)}.") from None


def as_seed(random_state: RandomState) -> str:
    """The text from which every noise stream of one sample derives."""
    if isinstance(random_state, Integral) and random_state >= 0:
        return hex(random_state)
    return as_generator(random_state).bytes(16).hex()


def stream(seed: str, node: str, slot: int | str) -> np.random.Generator:
    """The stream of one noise term, valid until this thread asks for another.

    It is named by the seed, the variable and the term's place in the equation. So an intervention leaves
    all other noise as it was, and neither the order of drawing nor the number of threads matters.
    """
    # Setting a generator's state is ten times faster than making a generator.
    if not hasattr(_per_thread, "rng"):
        _per_thread.rng = np.random.Generator(np.random.SFC64(0))
    _per_thread.rng.bit_generator.state = {
        "bit_generator": "SFC64",
        "state": {"state": _key(seed, node, slot)},
        "has_uint32": 0,
        "uinteger": 0,
    }
    return _per_thread.rng


def own_stream(seed: str, node: str) -> np.random.Generator:
    """A generator for a callable equation, which may keep it."""
    return np.random.default_rng(_key(seed, node, ""))


def _key(seed: str, node: str, slot: int | str) -> tuple[int, ...]:
    return struct.unpack("<4Q", blake2b(f"{seed} {slot!r} {node!r}".encode(), digest_size=32).digest())

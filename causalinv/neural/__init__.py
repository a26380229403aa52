"""Invariance penalties and estimators for torch modules. Needs the ``torch`` extra."""

from importlib.util import find_spec

import lazy_loader

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "Neural networks need PyTorch. Install it with: pip install torch", name="torch"
    )

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""One way from files, frames and arrays to a checked Table.

A reader gives a `Sheet`, which yields its rows in pieces (sheet.py). Each piece is typed and screened, and so
becomes a `Block` (stream.py). The blocks are counted, checked once more as a whole, and summed (building.py).
"""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The figures. Each public module here is one figure, and its ``draw()`` returns a `Drawing`."""

from causalinv.output.drawing import Drawing

__all__ = ["Drawing"]

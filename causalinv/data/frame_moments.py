"""`Moments.from_frame`, which is supplied from here because `core` knows nothing of frames."""

from typing import Any

from causalinv.core.moments import Moments

__all__ = ["Moments"]


def from_frame(frame: Any, environment: str | None = None) -> Moments:
    """Summarise all columns of a pandas, polars or Dask frame, by the labels in column `environment`.

    A list or dict with one frame per environment needs no such column.
    """
    # pandas is slow to import, and saved Moments do not need it.
    from causalinv.data.frames.arguments import variables_table

    return variables_table(frame, environment).moments


Moments.from_frame = staticmethod(from_frame)

"""Figures of results, and the page that gathers them."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

if TYPE_CHECKING:
    from causalinv.report.page import write_report as write_report

__getattr__, __all__ = lazy_names(__name__, {"page": ["write_report"]})

from benchmarks.problems import sparse_problem
from causalinv.data import as_table
from causalinv.icp.discovery import discover
from causalinv.report.interval_plots import interval_figure


def test_undecided_variables_are_shown_first_and_as_undecided():
    found = discover(as_table(*sparse_problem(40, 1000, 4)[:3]), budget=100)
    axes = interval_figure(found).axes[0]
    (undecided,) = (lines for lines in axes.collections if lines.get_label() == "undecided")
    assert len(undecided.get_segments()) == len(found.undecided) > 0
    assert [tick.get_text() for tick in axes.get_yticklabels()][: len(found.undecided)] == found.undecided

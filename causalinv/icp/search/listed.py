"""A list of sets under any test, spread over joblib's workers."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from causalinv._support.arrays import Bools
from causalinv.icp.invariance.protocol import SetFits, SetTest, membership
from causalinv.icp.search.tally import Tally
from causalinv.output.progress import progress

_BATCH = 256
# A test that takes many sets at once makes one pass over the rows per batch, and spreads that pass itself.
_BATCH_PER_PASS = 4096


def search_listed(
    test: SetTest, tally: Tally, sets: Iterable[Sequence[int]], total: int, n_jobs: int | None
) -> None:
    """Add these `total` sets of variables to `tally`."""
    from joblib import Parallel, delayed, effective_n_jobs

    is_slow = getattr(test, "is_slow", False)
    size = 1 if is_slow else _BATCH_PER_PASS if hasattr(test, "many") else _BATCH
    if hasattr(test, "many") or total <= size:
        n_jobs = 1
    n_jobs = -1 if n_jobs is None else n_jobs
    remaining, fit = iter(sets), partial(fit_all, test)
    with (
        progress("Testing subsets", total) as advance,
        Parallel(n_jobs=n_jobs, prefer="processes" if is_slow else "threads") as parallel,
    ):
        while chunk := list(islice(remaining, 4 * size * effective_n_jobs(n_jobs))):
            members = membership(chunk, len(tally.groups))
            batches = [members[start : start + size] for start in range(0, len(members), size)]
            results = parallel(delayed(fit)(batch[:, tally.owners]) for batch in batches)
            for batch, fits in zip(batches, results, strict=True):
                tally.add(batch, fits)
            advance(len(chunk))


def fit_all(test: SetTest, members: Bools) -> SetFits:
    """Test the sets of columns that the rows of `members` mark, by the fastest way that `test` offers."""
    if hasattr(test, "fit_sets"):
        return test.fit_sets(members)
    sets = [np.flatnonzero(row).tolist() for row in members]
    fits = test.many(sets) if hasattr(test, "many") else [test(columns) for columns in sets]
    coef, stderr = np.zeros((2, *members.shape))
    for row, (columns, fit) in enumerate(zip(sets, fits, strict=True)):
        if fit.coef is None:
            coef[row] = np.nan
        else:
            coef[row, columns], stderr[row, columns] = fit.coef, fit.stderr
    return SetFits(np.array([fit.pvalue for fit in fits]), np.array([fit.risk for fit in fits]), coef, stderr)

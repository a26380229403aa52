"""A list of sets under any test, spread over joblib's workers."""

from collections.abc import Iterable, Sequence
from itertools import islice

from causalinv.icp.fits import membership
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.search.record import SearchRecord
from causalinv.output.progress import progress


def search_listed(
    test: InvarianceTest, record: SearchRecord, sets: Iterable[Sequence[int]], total: int, n_jobs: int | None
) -> None:
    """Add these `total` sets of variables to `record`."""
    from joblib import Parallel, delayed, effective_n_jobs

    size = test.batch_size
    if test.workers is None or total <= size:
        n_jobs = 1
    n_jobs = -1 if n_jobs is None else n_jobs
    remaining = iter(sets)
    with (
        progress("Testing subsets", total) as advance,
        Parallel(n_jobs=n_jobs, prefer=test.workers) as parallel,
    ):
        while chunk := list(islice(remaining, 4 * size * effective_n_jobs(n_jobs))):
            members = membership(chunk, len(record.groups))
            batches = [members[start : start + size] for start in range(0, len(members), size)]
            results = parallel(delayed(test.fit_sets)(batch[:, record.owners]) for batch in batches)
            for batch, fits in zip(batches, results, strict=True):
                record.add(batch, fits)
            advance(len(chunk))

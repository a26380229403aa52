"""A list of sets under any test, spread over joblib's workers."""

from collections.abc import Iterable, Sequence
from itertools import islice

from causalinv._support.threads import count_workers, worker_pool
from causalinv.icp.fits import membership
from causalinv.icp.invariance.base import InvarianceTest
from causalinv.icp.search.record import SearchRecord
from causalinv.output.progress import progress


def search_listed(
    test: InvarianceTest, record: SearchRecord, sets: Iterable[Sequence[int]], total: int, n_jobs: int | None
) -> None:
    """Add these `total` sets of variables to `record`."""
    from joblib import delayed

    size = test.batch_size
    if test.workers is None or total <= size:
        n_jobs = 1
    remaining = iter(sets)
    with (
        progress("Testing subsets", total) as advance,
        worker_pool(n_jobs, test.workers) as parallel,
    ):
        while chunk := list(islice(remaining, 4 * size * count_workers(n_jobs))):
            members = membership(chunk, len(record.groups))
            batches = [members[start : start + size] for start in range(0, len(members), size)]
            results = parallel(delayed(test.fit_sets)(batch[:, record.owners]) for batch in batches)
            for batch, fits in zip(batches, results, strict=True):
                record.add(batch, fits)
            advance(len(chunk))

"""How work is spread over cores: joblib's workers, and BLAS's threads kept out of their way."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

# When numba began on each function that it is compiling at this moment, so that a wait can be explained.
being_compiled: list[float] = []
# In `seconds`, the processor time that a thread has spent on compiling.
compiling_time = threading.local()

# BLAS's limit belongs to the whole process, so the first thread to enter sets it and the last one lifts it.
_lock, _limit, _holders = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread(*, when: bool = True) -> Iterator[None]:
    """For a long run of small products: BLAS's other threads would only spin, on cores that have better uses.

    Entering costs some milliseconds, so short jobs pass ``when=False``.
    """
    global _holders
    if not when:
        yield
        return
    from threadpoolctl import threadpool_limits

    with _lock:
        if not _holders:
            _limit.enter_context(threadpool_limits(1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def count_workers(n_jobs: int | None) -> int:
    """`n_jobs` if given, else that of an enclosing ``joblib.parallel_config``, else all cores."""
    from joblib.parallel import effective_n_jobs, get_active_backend

    return effective_n_jobs(n_jobs or get_active_backend()[1] or -1)


def worker_pool(n_jobs: int | None, prefer: str | None = "threads", **options: Any) -> Any:
    """A ``joblib.Parallel`` whose preference gives way to an enclosing ``joblib.parallel_config``."""
    from joblib.parallel import Parallel, get_active_backend

    if getattr(get_active_backend()[0], "uses_threads", False):
        prefer = "threads"
    return Parallel(count_workers(n_jobs), prefer=prefer, **options)


def run_ahead(jobs: Iterable[Callable[[], Any]], ahead: int) -> Iterator[Any]:
    """Yield the results of jobs in order, while two threads work on the next. So many are held `ahead`."""
    from concurrent.futures import ThreadPoolExecutor

    waiting: deque[Any] = deque()
    with ThreadPoolExecutor(2) as pool:
        for job in jobs:
            waiting.append(pool.submit(job))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def threads(n_jobs: int | None, *, when: bool = True) -> Iterator[Mapper]:
    """Yield a `map` over threads, for compiled jobs of a millisecond, which joblib would keep waiting."""
    if not when or (workers := count_workers(n_jobs)) == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)

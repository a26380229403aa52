"""Keeping BLAS's threads out of work that they would slow down."""

from contextlib import AbstractContextManager, nullcontext


def one_blas_thread(*, when: bool = True) -> AbstractContextManager[object]:
    """For a long run of small products: BLAS's other threads would only spin, on cores that have better uses.

    Entering costs some milliseconds, so short jobs pass ``when=False``.
    """
    if not when:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")

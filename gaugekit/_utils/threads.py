"""The threads that kernels run on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise

from gaugekit.errors import Argument, InvalidInputError

_VARIABLES = ("GAUGEKIT_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
MIN_WORK = 2**17  # array entries per thread; below that, waking a thread costs more than it saves
_limit: ContextVar[int | None] = ContextVar("gaugekit_threads", default=None)


@contextmanager
def limit_threads(n: int) -> Iterator[None]:
    """Run gaugekit's kernels on at most `n` threads inside a ``with`` block.

    The limit holds for the calling thread. Outside such a block it is the first that is set of
    ``GAUGEKIT_NUM_THREADS``, ``NUMBA_NUM_THREADS`` and ``OMP_NUM_THREADS``, or else the number of
    cores that the process may use. Dense factorizations run on BLAS, which obeys
    ``OMP_NUM_THREADS`` and threadpoolctl.

    Parameters
    ----------
    n
        1 or more.
    """
    if not isinstance(n, int) or n < 1:
        raise InvalidInputError(Argument("n"), f" is {n!r}; give a number of threads, 1 or more.")
    token = _limit.set(n)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = (os.environ.get(name, "") for name in _VARIABLES)
    limit = _limit.get() or next((int(text) for text in settings if text.isdecimal()), None)
    return min(limit or cores or 1, cores or 1)


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="gaugekit")


def run_split(task: Callable[[int, int], object], n: int, work: int) -> None:
    """Call `task(start, stop)` on ranges that cover range(n), in parallel if `work` is large."""
    threads = min(n, work // MIN_WORK)
    if threads > 1:
        threads = min(threads, thread_count())
    if threads <= 1:
        task(0, n)
        return
    # More ranges than threads, so that a thread that starts late holds nobody up.
    parts = min(n, 4 * threads, work // MIN_WORK)
    ranges = iter(list(pairwise(n * i // parts for i in range(parts + 1))))

    def drain() -> None:
        for start, stop in ranges:
            task(start, stop)

    helpers: list[Future[None]] = []
    with suppress(RuntimeError):  # no thread can start once the main thread has ended
        helpers.extend(_pool(os.getpid()).submit(drain) for _ in range(threads - 1))
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()

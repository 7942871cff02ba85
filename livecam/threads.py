"""Spreading work over the cores.

numba's own `parallel=True` kills the process when two threads call it, or after a fork. Kernels
release the GIL instead, and share a plain thread pool.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

# Painting is bound by memory, which a few cores saturate.
MAX_THREADS = 8


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return min(int(numba.config.NUMBA_NUM_THREADS), MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS - 1, thread_name_prefix="livecam-kernel")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_together(threads: int, work: Callable[..., None], *arguments: object) -> None:
    """Run `work`, which claims its own pieces of a job until none is left, on several threads."""
    helpers = [_pool().submit(work, *arguments) for _ in range(threads - 1)]
    work(*arguments)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on all cores, for work that releases the GIL. Few items are under way at once."""
    with ThreadPoolExecutor(thread_count()) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * thread_count():
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

"""Spreading work over the cores.

numba's own `parallel=True` kills the process when two threads call it, or after a fork. Kernels
release the GIL instead, and share a plain thread pool.
"""

import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache

import numba

from livecam.errors import LivecamError

# Painting is bound by memory, which a few cores saturate.
MAX_THREADS = 8


_own = threading.local()


def core_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def thread_count() -> int:
    return 1 if uses_one_core() else min(core_count(), MAX_THREADS)


def use_one_core() -> None:
    """This thread is one of many workers, so its kernels and decoders take no further cores."""
    _own.one_core = True


def lower_priority() -> None:
    """This thread keeps to one core, and the frames go before it. It does not starve."""
    use_one_core()
    if sys.platform == "linux":  # Elsewhere, Python can set only the whole process's priority.
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)


def uses_one_core() -> bool:
    return hasattr(_own, "one_core")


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


def run_both[Item, Result](
    first: Callable[[], Item], second: Callable[[], Result]
) -> tuple[Item, Result]:
    """Both results, from two cores if this thread may take another."""
    if thread_count() == 1:
        return first(), second()
    helper = _pool().submit(first)
    result = second()
    return helper.result(), result


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` on all cores, for work that releases the GIL. Few items are under way at once."""
    if thread_count() == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(thread_count(), initializer=use_one_core) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * thread_count():
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class SharedSetting:
    """A change to the whole process, which is undone when the last thread that needs it is done.
    If each restored what it had found, overlapping ones would leave the change behind."""

    def __init__(self, changed: Callable[[], AbstractContextManager[object]]) -> None:
        self._changed = changed
        self._undo = ExitStack()
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._changed())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


class Ration:
    """Keeps a recurring job to a share of one core. Do the job within `with`, once it `is_due`."""

    def __init__(self, share: float, least_seconds: float = 0.0) -> None:
        self.cost_seconds = 0.0
        self._share = share
        self._least = least_seconds
        self._next = -math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def __enter__(self) -> None:
        self._began = time.thread_time()

    def __exit__(self, *_: object) -> None:
        self.cost_seconds = time.thread_time() - self._began
        self._next = time.monotonic() + max(self._least, self.cost_seconds / self._share)


class SerialQueue:
    """Calls made in order on one thread. A failure is raised again in the sender."""

    def __init__(self, name: str, most_waiting: int) -> None:
        self._worker = ThreadPoolExecutor(1, thread_name_prefix=f"livecam-{name}")
        self._pending: deque[Future[object]] = deque()
        self._most_waiting = most_waiting

    def send(self, work: Callable[..., object], *arguments: object) -> None:
        pending = self._pending
        pending.append(self._worker.submit(work, *arguments))
        while pending and (len(pending) > self._most_waiting or pending[0].done()):
            pending.popleft().result()

    def finish(self, last: Callable[[], object], quietly: bool) -> None:
        """`quietly` is for after a failure, since the first one is the one to tell."""
        self._pending.append(self._worker.submit(last))
        self._worker.shutdown()
        try:
            while self._pending:
                self._pending.popleft().result()
        except LivecamError:
            if not quietly:
                raise


class BackgroundJob[Result]:
    """One job at a time: on a thread if in the `background`, otherwise at once."""

    def __init__(self, name: str, background: bool, urgent: bool = True) -> None:
        set_up = use_one_core if urgent else lower_priority
        self._worker = ThreadPoolExecutor(1, f"livecam-{name}", set_up) if background else None
        self._job: Future[Result] | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Callable[..., Result], *arguments: object) -> None:
        if self._worker:
            self._job = self._worker.submit(work, *arguments)
        else:
            self._job = Future()
            self._job.set_result(work(*arguments))

    def take(self) -> Result | None:
        """The result, once it is there. A failure is raised here."""
        if self._job is None or not self._job.done():
            return None
        job = self._job
        self._job = None
        return job.result()

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown()


class PeriodicJob[Result](BackgroundJob[Result]):
    """Work on a frame of a video now and then, by the video's own time."""

    def __init__(self, name: str, background: bool, interval_seconds: float) -> None:
        super().__init__(name, background)
        self.interval_seconds = interval_seconds
        self.started = -math.inf
        self._shape: tuple[int, ...] | None = None

    def is_due(self, time: float) -> bool:
        return not self.busy and time - self.started >= self.interval_seconds - 1e-3

    def start_at(self, time: float, work: Callable[[], Result]) -> None:
        self.started = time
        self.start(work)

    def restart(self) -> None:
        """The scene is another: the job under way is of no use, and the next is due at once."""
        self._job = None
        self.started = -math.inf

    def restarts_at(self, jumped: bool, shape: tuple[int, ...]) -> bool:
        """Call it for each frame. It restarts at the first, after a seek, and at a new size."""
        is_new_scene = jumped or shape != self._shape
        self._shape = shape
        if is_new_scene:
            self.restart()
        return is_new_scene

"""Running the tasks of a long job on this machine's cores, or on a Dask cluster."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import cv2

from livecam import __version__
from livecam.errors import LivecamError, UsageError, reason
from livecam.options import WorkerOptions
from livecam.runtime import system, threads
from livecam.runtime.progress import Advance

# Tasks hold the GIL a sixth of the time. Up to here that costs less than starting processes.
MOST_THREADS = 4


log = logging.getLogger(__name__)
_own = threading.local()


def check_stop() -> None:
    """Long tasks call this often, since a thread cannot be ended from outside."""
    if hasattr(_own, "stop") and _own.stop.is_set():
        raise futures.CancelledError


def report_share(share: float) -> None:
    """A task tells that it has done this much more of itself. Only threads are heard."""
    if report := getattr(_own, "report", None):
        report(share)


class Workers:
    def __init__(
        self, submit: Callable[..., "futures.Future[Any]"], backlog: int, in_process: bool = False
    ) -> None:
        self._submit = submit
        self._backlog = backlog
        self._in_process = in_process

    def run[Item, Result](
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        weight: Callable[[Item], float] = lambda _: 1,
        advance: Advance = lambda _: None,
    ) -> Iterator[tuple[Item, Result | LivecamError]]:
        """Each item with its result or its failure, as they finish. `advance` gets its weight."""
        waiting = iter(items)
        pending: dict[futures.Future[Any], tuple[Item, _Share]] = {}
        while True:
            for item in islice(waiting, self._backlog - len(pending)):
                share = _Share(weight(item), advance)
                work = partial(share.during, task) if self._in_process else task
                pending[self._submit(work, item)] = item, share
            if not pending:
                return
            for future in futures.wait(pending, 0.5, futures.FIRST_COMPLETED).done:
                item, share = pending.pop(future)
                share.add(1.0)
                yield item, _outcome(future)


class _Share:
    """How much of one task has been reported."""

    def __init__(self, weight: float, advance: Advance) -> None:
        self._weight = weight
        self._advance = advance
        self._left = 1.0

    def add(self, share: float) -> None:
        share = min(share, self._left)
        self._left -= share
        self._advance(share * self._weight)

    def during[Item, Result](self, task: Callable[[Item], Result], item: Item) -> Result:
        _own.report = self.add
        try:
            return task(item)
        finally:
            del _own.report


def _as_one_of_many[Item, Result](
    version: str, task: Callable[[Item], Result], item: Item
) -> Result | LivecamError:
    if version != __version__:
        return LivecamError(f"a worker has livecam {__version__}, and this is {version}")
    threads.use_one_core()
    cv2.setNumThreads(1)
    return _attempt(task, item)


def _here[Item, Result](task: Callable[[Item], Result], item: Item) -> "futures.Future[Any]":
    future: futures.Future[Any] = futures.Future()
    future.set_result(_attempt(task, item))
    return future


def _on(executor: futures.Executor, backlog: int) -> Workers:
    in_process = isinstance(executor, futures.ThreadPoolExecutor)
    return Workers(
        lambda *job: executor.submit(_as_one_of_many, __version__, *job), backlog, in_process
    )


def _attempt[Item, Result](task: Callable[[Item], Result], item: Item) -> Result | LivecamError:
    try:
        return task(item)
    except LivecamError as error:
        return type(error)(str(error))  # Without its cause, which may not survive pickling.


def _outcome(future: "futures.Future[Any]") -> Any:
    try:
        return future.result()
    except (futures.BrokenExecutor, futures.CancelledError) as error:
        raise LivecamError("the workers are gone; run the command again to go on") from error
    except Exception as error:  # One odd file must not end a season's job.
        return LivecamError(f"{type(error).__name__}: {reason(error)}")


@contextmanager
def open_workers(options: WorkerOptions | None = None, alone: bool = False) -> Iterator[Workers]:
    """A task that is `alone` runs here, and has all the cores itself."""
    options = options or WorkerOptions()
    if options.scheduler and options.jobs:
        raise UsageError("--jobs is for this computer, and has no meaning with --scheduler")
    count = options.jobs or threads.core_count()
    if alone:
        yield Workers(_here, 1, in_process=True)
    elif options.scheduler:
        yield from _cluster(options.scheduler)
    elif count <= MOST_THREADS:
        yield from _threads(count)
    else:
        yield from _processes(count)


def _threads(count: int) -> Iterator[Workers]:
    stop = threading.Event()
    pool = futures.ThreadPoolExecutor(count, "livecam-worker", setattr, (_own, "stop", stop))
    with _opencv_threads_restored:
        try:
            yield _on(pool, 2 * count)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@threads.SharedSetting
@contextmanager
def _opencv_threads_restored() -> Iterator[None]:
    before = cv2.getNumThreads()
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def _processes(count: int) -> Iterator[Workers]:
    import loky  # Unlike the standard pool, it asks no `__main__` guard of the user's script.

    # loky takes growth of 300 MB for a leak and restarts the worker, but the models need more.
    environment = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
    pool = loky.ProcessPoolExecutor(
        count, initializer=_serve_only, initargs=(os.getpid(),), env=environment
    )
    try:
        yield _on(pool, 2 * count)
    finally:
        pool.shutdown(kill_workers=True)


def _serve_only(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import signal

    def watch() -> None:
        system.wait_for_end_of_parent(parent)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError(
            '--scheduler needs the extra `cluster`: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LivecamError(f"cannot reach the scheduler at {address}: {reason(error)}") from error
    with client:
        if not client.nthreads():
            log.warning("the scheduler has no workers yet; waiting for one")
        yield _on(client.get_executor(pure=False), backlog=1024)

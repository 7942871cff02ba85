"""The terminal: results on standard output, messages and progress on standard error."""

import _thread
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from livecam.runtime import system
from livecam.runtime.progress import logged_progress
from livecam.urls import without_secrets

INTERRUPTED = 130

log = logging.getLogger(__name__)


def printable(text: str) -> str:
    """A file's or a fleet's name stays text: no control code in it reaches the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "livecam: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(without_secrets(record.getMessage())), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields a function that advances it. Off a terminal it is a line now and then."""
    if not sys.stderr.isatty():
        with logged_progress(title, total) as advance:
            yield advance
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, speed_estimate_period=600
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        bar.advance(task, 0)  # The time left needs two points.
        yield lambda amount: bar.advance(task, amount)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, title=title or None, title_justify="left", show_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 400).print(table, "")


@contextmanager
def interrupted_by_signals(message: str) -> Iterator[None]:
    """For a job that can be left at any point: SIGTERM and SIGHUP act as Ctrl-C does."""
    at_once = threading.Event()
    at_once.set()
    try:
        with stopping_on_signals(at_once):
            yield
    except KeyboardInterrupt:
        log.info("%s", message)
        raise


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal end the run tidily. A second one ends it now."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    names = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # `nohup` asks for SIGHUP to be ignored.
    wanted = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = [signal.signal(number, handle) for number in wanted]
    try:
        with system.when_console_closes(_thread.interrupt_main):
            yield
    finally:
        for number, handler in zip(wanted, before, strict=True):
            signal.signal(number, handler)

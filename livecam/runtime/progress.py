"""How a long job tells its caller how far it is."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

Advance = Callable[[float], None]
Progress = Callable[[str, float | None], AbstractContextManager[Advance]]
"""Takes a stage's title and its total amount of work."""
_LINE_SECONDS = 15

log = logging.getLogger(__name__)


def tracked[Item](
    progress: Progress, title: str, items: Iterable[Item], count: int
) -> Iterator[Item]:
    with progress(title, count) as advance:
        for item in items:
            yield item
            advance(1)


def no_progress(_title: str, _total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)


def logged_progress(title: str, total: float | None) -> AbstractContextManager[Advance]:
    """A line in the log now and then."""
    began = told = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, told
        done = done + amount
        now = time.monotonic()
        # Before the first hundredth, the time is mostly that of starting up, and tells nothing.
        if total and total / 100 <= done < total and now - told >= _LINE_SECONDS:
            told = now
            left = timedelta(seconds=round((now - began) * (total - done) / done))
            log.info("%s: %.0f%%, about %s left", title, 100 * done / total, left)

    return nullcontext(advance)

"""How a long job tells its caller how far it is."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[float], None]
Progress = Callable[[str, float | None], AbstractContextManager[Advance]]
"""Takes a stage's title and its total amount of work."""


def no_progress(_title: str, _total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda _: None)

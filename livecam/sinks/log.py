"""`--log`: one line of JSON for each frame."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from livecam.frame import FrameResult
from livecam.sinks.target import Target


@contextmanager
def open_log(target: Target | None) -> Iterator[Callable[[FrameResult], None]]:
    """Without a target, lines go to standard output. Each is flushed, for programs that follow."""
    if target is None:
        yield lambda result: print(json.dumps(result.to_dict()), file=sys.stdout, flush=True)
        return
    with target.writing():
        file = target.draft.open("wb", buffering=0)

    def write(result: FrameResult) -> None:
        with target.writing():
            file.write(json.dumps(result.to_dict()).encode() + b"\n")

    with file:
        yield write

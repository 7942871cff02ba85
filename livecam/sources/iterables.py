"""Frames that a user's own program supplies."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path

from livecam.errors import UsageError
from livecam.frame import Frame
from livecam.imaging.images import Image, checked_image
from livecam.options import PathLike, SourceOptions
from livecam.sources.pictures import read_picture
from livecam.sources.source import TIME_SLACK_SECONDS

USUAL_FPS = 25

Given = Image | Frame | tuple[Image, float] | PathLike


class FrameMaker:
    """Checks, copies and numbers the images of one video. The user may reuse an image's array."""

    def __init__(self, fps: float | None = None) -> None:
        self._step = 1 / (fps or USUAL_FPS)
        self._last: Frame | None = None

    def __call__(self, given: Given, seconds: float | None = None) -> Frame:
        if isinstance(given, tuple) and len(given) == 2:
            given, seconds = given
        if isinstance(given, Frame) and seconds is None:
            checked_image(given.image)
            self._last = given
        elif isinstance(given, str | os.PathLike):
            path = Path(given)
            self._last = replace(self._next(read_picture(path), seconds), picture=path)
        else:
            image = checked_image(given.image if isinstance(given, Frame) else given)
            self._last = self._next(image.copy(), seconds)
        return self._last

    def _next(self, image: Image, seconds: float | None) -> Frame:
        last = self._last
        time = checked_seconds(seconds, 0.0 if last is None else last.time + self._step)
        if last is None:
            return Frame(image, time, duration=self._step)
        # Its own length is not known yet, so that of the frame before stands in.
        duration = time - last.time if time > last.time else self._step
        return Frame(image, time, last.index + 1, duration, jumped=time < last.time)


def checked_seconds(seconds: object, default: float) -> float:
    if seconds is None:
        return default
    if not isinstance(seconds, Real) or not math.isfinite(seconds):
        raise UsageError(f"a frame's time must be a number of seconds, not {seconds!r}")
    return float(seconds)


class IteratedFrames:
    """What the pipeline needs of a source. The user's iterator runs on the user's own thread."""

    def __init__(self, items: Iterable[Given], options: SourceOptions) -> None:
        self._frames = map(FrameMaker(options.fps), items)
        self._start = options.start - TIME_SLACK_SECONDS if options.start else -math.inf
        self._end = options.start + (options.duration or math.inf) - TIME_SLACK_SECONDS

    def wait(self, _timeout: float) -> bool:
        return True

    def __iter__(self) -> Iterator[Frame]:
        return self

    def __next__(self) -> Frame:
        frame = next(one for one in self._frames if one.time >= self._start)
        if frame.time >= self._end:
            raise StopIteration
        return frame

"""A source: a reader's frames, decoded ahead on a thread."""

import logging
import math
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from livecam.errors import SourceError, UsageError
from livecam.frame import Frame
from livecam.urls import Url

if TYPE_CHECKING:
    from livecam.sources.sound import Soundtrack

FRAMES_AHEAD = 2
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 2.0
# Timestamps are rounded by containers; a frame this near a limit counts as on it.
TIME_SLACK_SECONDS = 1e-4

# A step between frames is an outage if it lasts this long, and this many times as long as usual.
OUTAGE_SECONDS, _OUTAGE_STEPS = 2.5, 4

log = logging.getLogger(__name__)


class Reader(ABC):
    """What each kind of source supplies. Making one fails at once if it cannot be read."""

    name: str
    """Safe to show: it holds no password."""
    live = False
    drops_frames = True
    """If it is live, a frame that has not been taken gives way to the next."""
    seekable = True
    """Otherwise it is read once, and a read may block for any time."""
    address: Path | Url | None = None
    """Where FFmpeg can read the same video a second time."""
    pictures = False
    repeats: int | None = None
    """How often an animation plays again; None is for ever."""
    duration: float | None = None
    """As the header states it, so for display only."""
    rate: float | None = None
    mode: str | None = None
    """What a camera granted."""
    files: Sequence[Path] = ()
    unreadable: frozenset[Path] = frozenset()
    """Files that were passed over."""

    @abstractmethod
    def frames(self, start: float) -> Generator[Frame]:
        """Frames from `start` on. A live reader raises SourceError when it loses its signal,
        and connects again when asked again."""

    def soundtrack(self) -> "Soundtrack | None":
        return None

    def close(self) -> None:  # noqa: B027
        """Release what is open."""


class Source:
    """An iterator of frames. A file gives every frame; a live source gives its newest.

    One that is dropped without being closed stops by itself.
    """

    def __init__(self, reader: Reader, start: float = 0.0, duration: float | None = None) -> None:
        self.reader = reader
        self.start = start
        self.duration = duration
        if reader.live and start:
            reader.close()
            raise UsageError(f"{reader.name} is live, so it cannot start at a later time")
        self.is_exhausted = False
        self._feed = _Feed(reader, start, duration)
        weakref.finalize(self, self._feed.abandon)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        frame = self._feed.take()
        if frame is None:
            self.is_exhausted = True
            raise StopIteration
        return frame

    @property
    def dropped(self) -> int:
        return self._feed.dropped

    @property
    def reconnecting(self) -> bool:
        return self._feed.reconnecting

    @property
    def end(self) -> float:
        """The time at which it should end, as far as the header tells."""
        return min(self.reader.duration or math.inf, self.start + (self.duration or math.inf))

    def wait(self, timeout: float) -> bool:
        """Whether `next` would now return, or stop, without waiting."""
        return self._feed.wait(timeout)

    def seek(self, seconds: float) -> None:
        if not self.reader.seekable:
            what = "live" if self.reader.live else "a pipe"
            raise UsageError(f"{self.reader.name} is {what}, so it cannot seek")
        self._feed.halt()
        self.is_exhausted = False
        self._feed.begin(max(seconds, self.start), jumped=True)

    def close(self) -> None:
        self._feed.halt()
        if self.reader.seekable:  # Any other is closed by its own thread, which may be stuck.
            self.reader.close()


class _Feed:
    """The thread that reads, and what it shares with a Source. It does not keep that alive."""

    def __init__(self, reader: Reader, start: float, duration: float | None) -> None:
        self.reader = reader
        self.start = start
        self.duration = duration
        self.dropped = 0
        self.reconnecting = False
        self._changed = threading.Condition()
        self._waiting: deque[Frame] = deque()
        self._index = 0
        self._deadline = math.inf
        self.begin(start, jumped=False)

    def take(self) -> Frame | None:
        """None at the end."""
        while not self.wait(0.2):
            pass
        with self._changed:
            if self._waiting and not self._expired():
                frame = replace(self._waiting.popleft(), index=self._index + self.dropped)
                if self.reader.live and self.duration and not self._index:
                    self._deadline = time.monotonic() + self.duration
                self._index += 1
                self._changed.notify_all()
                return frame
        if self._error is not None:
            raise self._error
        return None

    def wait(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(
                lambda: bool(self._waiting) or self._ended or self._expired(), timeout
            )

    def begin(self, start: float, jumped: bool) -> None:
        self._ended = False
        self._error: BaseException | None = None
        self._halted = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(start, jumped), name="livecam-source", daemon=True
        )
        self._thread.start()

    def abandon(self) -> None:
        """The garbage collector may call this on any thread, so it waits for none."""
        with self._changed:
            self._halted.set()
            self._ended = True
            self._waiting.clear()
            self._changed.notify_all()

    def halt(self) -> None:
        self.abandon()
        self._thread.join(None if self.reader.seekable else 1.0)

    def _expired(self) -> bool:
        return time.monotonic() >= self._deadline

    def _run(self, start: float, jumped: bool) -> None:
        try:
            with nullcontext() if self.reader.seekable else closing(self.reader):
                if self.reader.live and self.reader.drops_frames:
                    self._read_live()
                else:
                    self._read_all(start, jumped)
        except BaseException as error:  # Raised again in the caller.
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _read_all(self, start: float, jumped: bool) -> None:
        end = self.start + (self.duration or math.inf) - TIME_SLACK_SECONDS
        empty = True
        with closing(self.reader.frames(start)) as frames:
            for frame in frames:
                if frame.time >= end and (jumped or not empty):
                    return
                with self._changed:
                    self._changed.wait_for(lambda: len(self._waiting) < FRAMES_AHEAD)
                    if self._halted.is_set():
                        return
                    self._waiting.append(replace(frame, jumped=True) if jumped and empty else frame)
                    self._changed.notify_all()
                empty = False
        if empty and not (jumped or self.reader.live):
            cause = f"ends before {start:g} s" if start else "has no frame that can be decoded"
            raise SourceError(f"{self.reader.name} {cause}")

    def _read_live(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            try:
                with closing(self.reader.frames(0.0)) as frames:
                    for frame in frames:
                        if not self._offer_newest(frame):
                            break
                return
            except SourceError as error:
                if not self.reconnecting and not self._halted.is_set():
                    log.warning("%s; reconnecting", error)
                    self.reconnecting = True
                    pause = FIRST_RETRY_SECONDS
            if self._halted.wait(pause):
                return
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)

    def _offer_newest(self, frame: Frame) -> bool:
        with self._changed:
            if self._halted.is_set():
                return False
            if self.reconnecting:
                log.info("%s is back", self.reader.name)
            self.reconnecting = False
            if self._waiting and self._index:  # Frames before the first read are not missed.
                self.dropped += 1
            self._waiting.clear()
            self._waiting.append(replace(frame, clock=datetime.now().astimezone()))
            self._changed.notify_all()
        return True


def is_outage(step: float, usual: float) -> bool:
    return step > max(OUTAGE_SECONDS, _OUTAGE_STEPS * usual)


class OutageDetector:
    def __init__(self) -> None:
        self._time: float | None = None
        self._step: float | None = None

    def before(self, frame: Frame) -> tuple[float, float] | None:
        last = self._time
        self._time = frame.time
        if last is None or frame.jumped:
            return None
        step = frame.time - last - frame.still_for
        usual = self._step or frame.duration
        if is_outage(step, min(usual, frame.duration or usual)):
            return frame.time - step + min(usual, OUTAGE_SECONDS), frame.time
        self._step = step
        return None

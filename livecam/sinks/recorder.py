"""Recording clips, with the source's timing and sound, on a thread."""

import math
from collections import deque
from typing import Any, Self

from livecam.frame import Frame
from livecam.images import Image, Size, size_of
from livecam.options import CRF
from livecam.sinks.clip import TICKS, ClipFile, Encoder
from livecam.sinks.target import Target
from livecam.sources.source import Reader
from livecam.threads import Errands

_FRAMES_QUEUED = 4
_KEYFRAME_SECONDS = 1.0


class Recorder:
    """The first frame sets the size; later ones are fitted to it."""

    def __init__(self, target: Target, source: Reader, crf: int = CRF.default) -> None:
        self.target = target
        self.size: Size | None = None
        self.seconds = 0.0
        self._source, self._crf = source, CRF.checked(crf)
        self._clip: tuple[Encoder, ClipFile] | None = None
        self._errands = Errands("recorder", _FRAMES_QUEUED)
        self._shift = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._errands.finish(self._close, quietly=failure is not None)

    def write(self, image: Image, frame: Frame) -> None:
        """Queue an image, which must not change afterwards, at the time of `frame`."""
        jumped = self.size is None or frame.jumped
        if jumped:
            self._shift = self.seconds - frame.time
        self.size = self.size or size_of(image)
        self.seconds = frame.time + self._shift + frame.duration
        self._errands.send(self._encode, image, frame.time, frame.duration, self._shift, jumped)

    def keep_trailing_sound(self) -> None:
        """The source is at its end: take the sound that outlasts the last frame too."""
        self._errands.send(self._add_trailing_sound)

    def _add_trailing_sound(self) -> None:
        if self._clip:
            self._clip[1].add_sound(math.inf, self._shift)

    def _encode(self, image: Image, time: float, duration: float, shift: float, jump: bool) -> None:
        if self._clip is None:
            # Live, frames held in the encoder would die with a crash.
            encoder = Encoder(size_of(image), self._source.rate, self._crf, self._source.live)
            self._clip = encoder, ClipFile(self.target, encoder, self._source)
        encoder, file = self._clip
        file.add(encoder.encode(image, time + shift, duration))
        file.add_sound(time + duration, shift, time if jump else None)

    def _close(self) -> None:
        if self._clip:
            self._clip[1].close(self._clip[0].finish())


class PrerollRecorder:
    """Encodes all the time and keeps the last seconds, so that a clip can begin in the past."""

    def __init__(self, source: Reader, crf: int, seconds: float) -> None:
        self.size: Size | None = None
        self._source, self._crf, self._seconds = source, CRF.checked(crf), seconds
        self._errands = Errands("recorder", _FRAMES_QUEUED)
        self._keyframes: deque[float] = deque()
        self._encoder: Encoder | None = None
        self._held: deque[Any] = deque()
        self._file: ClipFile | None = None

    def write(self, image: Image, frame: Frame) -> None:
        key = not self._keyframes or frame.time - self._keyframes[-1] >= _KEYFRAME_SECONDS - 1e-3
        self._keyframes += [frame.time] * key
        while len(self._keyframes) > 1 and self._keyframes[1] <= frame.time - self._seconds:
            self._keyframes.popleft()
        self.size = self.size or size_of(image)
        self._errands.send(self._encode, image, frame.time, frame.duration, key, self._keyframes[0])

    def start(self, target: Target) -> float:
        """Record to `target`. Returns the source's time at which the clip begins."""
        self._errands.send(self._open, target)
        return self._keyframes[0]

    def stop(self, restart: bool = False) -> None:
        """End the clip. `restart` is for a source whose time has jumped."""
        if restart:
            self._keyframes.clear()
        self._errands.send(self._close, restart)

    def finish(self, quietly: bool) -> None:
        self._errands.finish(self._close, quietly)

    def _encode(self, image: Image, time: float, duration: float, key: bool, oldest: float) -> None:
        if self._encoder is None:
            self._encoder = Encoder(size_of(image), self._source.rate, self._crf, prompt=True)
        packets = self._encoder.encode(image, time, duration, key)
        if self._file:
            self._file.add(packets)
            self._file.add_sound(time + duration, -self._file.origin / TICKS)
        self._held += packets
        while self._held[0].pts < round(oldest * TICKS):
            self._held.popleft()

    def _open(self, target: Target) -> None:
        assert self._encoder is not None
        origin = self._held[0].pts
        self._file = ClipFile(target, self._encoder, self._source, origin)
        self._file.add_sound(origin / TICKS, -origin / TICKS, jump_to=origin / TICKS)
        for packet in self._held:
            until = (packet.pts + packet.duration) / TICKS
            self._file.add([packet])
            self._file.add_sound(until, -origin / TICKS)

    def _close(self, restart: bool = False) -> None:
        file, self._file = self._file, None
        if restart:
            self._held.clear()
            self._encoder = None
        if file:
            with file.target:
                file.close([])

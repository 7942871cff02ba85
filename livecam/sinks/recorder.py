"""Recording clips, with the source's timing and sound, on a thread."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, Self

from livecam.files.targets import Target
from livecam.frame import Frame
from livecam.imaging.images import Image, Size, size_of
from livecam.options import OutputOptions
from livecam.result import FrameResult
from livecam.runtime.threads import SerialQueue
from livecam.sinks.encoder import TICKS_PER_SECOND, ClipFile, Encoder
from livecam.sources.source import Reader

_FRAMES_QUEUED = 4
_KEYFRAME_SECONDS = 1.0


class Recorder:
    """The first frame sets the size; later ones are fitted to it."""

    def __init__(self, target: Target, reader: Reader, crf: int = OutputOptions.crf) -> None:
        self.target = target
        self.size: Size | None = None
        self.seconds = 0.0
        self.is_flat = False
        """Set it before the first frame, if the frames are quantized."""
        self._reader = reader
        self._crf = crf
        self._clip: tuple[Encoder, ClipFile] | None = None
        self._queue = SerialQueue("recorder", _FRAMES_QUEUED)
        self._shift = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.close(quietly=failure is not None)

    def write(self, image: Image, frame: Frame) -> None:
        """Queue an image, which must not change afterwards, at the time of `frame`."""
        jumped = self.size is None or frame.jumped
        if jumped:
            self._shift = self.seconds - frame.time
        self.size = self.size or size_of(image)
        self.seconds = frame.time + self._shift + frame.duration
        self._queue.send(self._encode, image, frame.time, frame.duration, self._shift, jumped)

    def close(self, with_trailing_sound: bool = False, quietly: bool = False) -> None:
        """Trailing sound is what outlasts the source's last frame."""
        self._queue.finish(lambda: self._close(with_trailing_sound), quietly)

    def _encode(self, image: Image, time: float, duration: float, shift: float, jump: bool) -> None:
        if self._clip is None:
            # Live, frames held in the encoder would die with a crash.
            reader = self._reader
            encoder = Encoder(size_of(image), reader.rate, self._crf, reader.live, self.is_flat)
            self._clip = encoder, _clip_file(self.target, encoder, self._reader)
        encoder, file = self._clip
        file.add(encoder.encode(image, time + shift, duration))
        file.add_sound(time + duration, shift, time if jump else None)

    def _close(self, with_trailing_sound: bool) -> None:
        if self._clip is None:
            return
        encoder, file = self._clip
        try:
            if with_trailing_sound:
                file.add_sound(math.inf, self._shift)
        finally:
            file.close(encoder.finish())


class PrerollRecorder:
    """Encodes all the time and keeps the last seconds, so that a clip can begin in the past."""

    def __init__(
        self,
        reader: Reader,
        render: Callable[[FrameResult, Size | None], Image],
        crf: int,
        seconds: float,
    ) -> None:
        self.size: Size | None = None
        self._render = render
        self._end = 0.0
        self._reader = reader
        self._crf = crf
        self._seconds = seconds
        self._queue = SerialQueue("recorder", _FRAMES_QUEUED)
        self._keyframes: deque[float] = deque()
        self._encoder: Encoder | None = None
        self._held: deque[Any] = deque()
        self._file: ClipFile | None = None

    def write(self, result: FrameResult) -> bool:
        image, frame = self._render(result, self.size), result.frame
        self._end = frame.time + frame.duration
        key = not self._keyframes or frame.time - self._keyframes[-1] >= _KEYFRAME_SECONDS - 1e-3
        if key:
            self._keyframes.append(frame.time)
        while len(self._keyframes) > 1 and self._keyframes[1] <= frame.time - self._seconds:
            self._keyframes.popleft()
        self.size = self.size or size_of(image)
        self._queue.send(self._encode, image, frame.time, frame.duration, key, self._keyframes[0])
        return True

    def start(self, target: Target) -> float:
        """Record to `target`. Returns the source's time at which the clip begins."""
        self._queue.send(self._open, target)
        return self._keyframes[0]

    def stop(self, _until: float, restart: bool) -> float:
        """End the clip with the last frame, and return the time after that."""
        if restart:
            self._keyframes.clear()
        self._queue.send(self._close, restart)
        return self._end

    def finish(self, quietly: bool) -> None:
        self._queue.finish(self._close, quietly)

    def _encode(self, image: Image, time: float, duration: float, key: bool, oldest: float) -> None:
        if self._encoder is None:
            self._encoder = Encoder(size_of(image), self._reader.rate, self._crf, low_latency=True)
        packets = self._encoder.encode(image, time, duration, key)
        if self._file:
            self._file.add(packets)
            self._file.add_sound(time + duration, -self._file.origin / TICKS_PER_SECOND)
        self._held += packets
        while self._held[0].pts < round(oldest * TICKS_PER_SECOND):
            self._held.popleft()

    def _open(self, target: Target) -> None:
        assert self._encoder is not None
        origin = self._held[0].pts
        self._file = _clip_file(target, self._encoder, self._reader, origin)
        self._file.add_sound(
            origin / TICKS_PER_SECOND, -origin / TICKS_PER_SECOND, jump_to=origin / TICKS_PER_SECOND
        )
        for packet in self._held:
            until = (packet.pts + packet.duration) / TICKS_PER_SECOND
            self._file.add([packet])
            self._file.add_sound(until, -origin / TICKS_PER_SECOND)

    def _close(self, restart: bool = False) -> None:
        file = self._file
        self._file = None
        if restart:
            self._held.clear()
            self._encoder = None
        if file:
            with file.target:
                file.close([])


def _clip_file(target: Target, encoder: Encoder, reader: Reader, origin: int = 0) -> ClipFile:
    is_marked = bool(reader.files or reader.live)
    return ClipFile(target, encoder.stream, reader.soundtrack(), origin, is_marked=is_marked)

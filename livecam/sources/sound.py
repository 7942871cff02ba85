"""A source's sound, handed to a recorder in step with the frames."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, Protocol

from livecam.sources import decoding
from livecam.sources.containers import Container
from livecam.sources.ffmpeg import av

Timed = tuple[float, Any]
"""A time on the frames' clock, and a packet to copy or a decoded frame."""

_LIVE_PIECES = 512  # About ten seconds, which covers a pre-roll.
# A sound clock that falls back this many seconds has started again.
_RESTART_SECONDS = 0.5


class Soundtrack(Protocol):
    @property
    def copyable(self) -> av.AudioStream | None:
        """The stream, if its packets are given; otherwise decoded frames are."""

    def seek(self, seconds: float) -> None: ...

    def until(self, seconds: float) -> Iterator[Timed]:
        """What starts before this time and was not given yet."""

    def close(self) -> None: ...


def sound_streams(container: Container) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context]


def _fits_mp4(codec: av.AudioCodecContext) -> bool:
    """As it is, and so that every browser plays it. AAC from a broadcast stream lacks a header."""
    if codec.name == "aac":
        return bool(codec.extradata)
    return codec.name in ("mp3", "mp3float") and codec.sample_rate >= 16_000


class ReadSoundtrack:
    """Pieces that come in order."""

    copyable: av.AudioStream | None = None

    def __init__(self, pieces: Generator[Timed]) -> None:
        self._pieces = pieces
        self._next: Timed | None = None
        self._unread = True

    def seek(self, seconds: float) -> None:
        """It reads on, and the recorder drops what is early."""

    def until(self, seconds: float) -> Iterator[Timed]:
        self._unread = False
        while (piece := self._next or next(self._pieces, None)) is not None:
            self._next = piece if piece[0] >= seconds else None
            if self._next:
                return
            yield piece

    def close(self) -> None:
        self._pieces.close()


class FileSoundtrack(ReadSoundtrack):
    """Reads the file a second time, so that it does not matter how the file is interleaved."""

    def __init__(self, container: Container, origin: float) -> None:
        self._container = container
        self._origin = origin
        self._stream = sound_streams(container)[0]
        self.copyable = self._stream if _fits_mp4(self._stream.codec_context) else None
        super().__init__(self._read())

    def seek(self, seconds: float) -> None:
        if seconds > 1 or not self._unread:
            with suppress(av.FFmpegError):  # Then read on from here; early sound is dropped.
                self._container.seek(int((self._origin + max(0, seconds - 1)) * av.time_base))
            self._pieces = self._read()
            self._next = None

    def close(self) -> None:
        self._container.close()

    def _read(self) -> Generator[Timed]:
        shift = -self._origin
        expected = float("-inf")
        with suppress(av.FFmpegError, IndexError):  # The video's reader reports damage.
            for packet in self._container.demux(self._stream):
                if not packet.size or packet.pts is None or not packet.time_base:
                    continue
                time = float(packet.pts * packet.time_base) + shift
                if time < expected - _RESTART_SECONDS:
                    shift = shift + expected - time
                    time = expected
                expected = time + float((packet.duration or 0) * packet.time_base)
                if self.copyable:
                    yield time, packet
                else:
                    for frame in decoding.decode(packet, on_damage=lambda: None):
                        yield (time if frame.time is None else frame.time + shift), frame


class LiveSoundtrack:
    """The last seconds of a stream's sound."""

    copyable = None

    def __init__(self) -> None:
        self._pieces: deque[Timed] = deque(maxlen=_LIVE_PIECES)

    def add(self, time: float, frame: av.AudioFrame) -> None:
        self._pieces.append((time, frame))

    def seek(self, seconds: float) -> None:
        """Live sound only goes on."""

    def until(self, seconds: float) -> Iterator[Timed]:
        while self._pieces and self._pieces[0][0] < seconds:
            yield self._pieces.popleft()

    def close(self) -> None:
        """It outlives a recording: the next one starts from it."""

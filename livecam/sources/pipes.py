"""Standard input and named pipes. One that is written in real time is live. Any other can wait,
and loses no frame."""

import sys
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.sources import containers, decoding
from livecam.sources.containers import STANDARD_INPUT, Container
from livecam.sources.ffmpeg import av
from livecam.sources.sound import LiveSoundtrack, Soundtrack, sound_streams
from livecam.sources.source import TIME_SLACK_SECONDS, Reader
from livecam.sources.stream import OPTIONS, LiveReader, is_untimed, packets_of
from livecam.sources.video import with_rising_times

# A writer is in real time if it keeps to within this factor of the clock for this long. Without
# timestamps, it is if it sends no more frames a second than a camera does.
_PACE_FACTOR, _PACE_SECONDS, _FASTEST_CAMERA_FPS = 1.3, 0.6, 125
# A live writer first sends what has piled up, but never this much.
_LONGEST_BACKLOG_SECONDS, _MOST_HELD_BYTES, _LONGEST_PROBE_SECONDS = 20.0, 256_000_000, 4.0


def open_pipe(path: Path | None) -> Reader:
    """None is standard input."""
    if path is None and (sys.stdin is None or sys.stdin.isatty()):
        raise SourceError(f"nothing is piped into {STANDARD_INPUT}")
    name = containers.name_of(path)
    container = containers.open_container(path, OPTIONS)
    stream = decoding.video_stream(container, name)
    packets = _until_it_breaks(packets_of(container, stream))
    held = deque[Any]()
    is_live = _keeps_real_time(packets, stream, is_untimed(container), held)
    if "mp4" in container.format.name and not any(packet.size for packet in held):
        container.close()
        raise SourceError(f"{name} is an MP4 with its index at the end; name the file instead")
    if is_live:
        _skip_backlog(held, stream)
    reader = (LivePipe if is_live else WaitingPipe)(name, container, _resumed(held, packets))
    reader.files = [path or Path("/dev/stdin")]
    return reader


class LivePipe(LiveReader):
    def __init__(self, name: str, container: Container, packets: Iterator[Any]) -> None:
        super().__init__(name, container)
        self._packets = packets
        self._stream = decoding.video_stream(container, name)

    def frames(self, start: float) -> Generator[Frame]:
        yield from self._receive(self._stream, self._packets)


class WaitingPipe(Reader):
    seekable = False

    def __init__(self, name: str, container: Container, packets: Iterator[Any]) -> None:
        self.name = name
        self._container = container
        self._packets = packets
        self._stream = decoding.video_stream(container, name)
        self.rate = float(self._stream.guessed_rate or 25)
        self._sound = LiveSoundtrack() if sound_streams(container) else None
        self._origin = float((self._stream.start_time or 0) * (self._stream.time_base or 0))

    def frames(self, start: float) -> Generator[Frame]:
        to_image = decoding.FrameConverter(self._stream)
        usual = 1 / (self.rate or 25)
        for frame, at, duration in with_rising_times(self._decoded(), self._origin, usual):
            if at + (duration or usual) > start + TIME_SLACK_SECONDS:
                yield Frame(to_image(frame), at, duration=duration or usual)

    def soundtrack(self) -> Soundtrack | None:
        return self._sound

    def close(self) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._packets:
            for frame in decoding.decode(packet, on_damage=lambda: None):
                if isinstance(frame, av.VideoFrame):
                    yield decoding.stamped(frame, self._stream)
                elif self._sound and frame.time is not None:
                    self._sound.add(frame.time - self._origin, frame)


def _keeps_real_time(
    packets: Iterator[Any], stream: av.VideoStream, untimed: bool, held_out: deque[Any]
) -> bool:
    began = window_began = time.monotonic()
    first: float | None = None
    size = frames = 0
    for packet in packets:
        held_out.append(packet)
        size += packet.size
        if packet.stream is not stream or not packet.size:
            continue
        stamp = packet.pts if packet.dts is None else packet.dts
        now = time.monotonic()
        frames += 1
        if untimed:
            at = frames / _FASTEST_CAMERA_FPS
        elif stamp is None:
            continue
        else:
            at = float(stamp * packet.time_base)
        if first is None:
            first = window_first = at
        if at - window_first > _PACE_FACTOR * _PACE_SECONDS:  # It is ahead already.
            window_began = now
            window_first = at
        elif now - window_began >= _PACE_SECONDS:
            pace = (at - window_first) / (now - window_began)
            if pace < 1 if untimed else 1 / _PACE_FACTOR < pace < _PACE_FACTOR:
                return True
            window_began = now
            window_first = at
        too_much = at - first > _LONGEST_BACKLOG_SECONDS or size > _MOST_HELD_BYTES
        if too_much or now - began > _LONGEST_PROBE_SECONDS:
            break
    return False


def _skip_backlog(held_io: deque[Any], stream: av.VideoStream) -> None:
    """To decode all that has piled up would keep the picture late for seconds."""
    keyframes = (n for n, one in enumerate(held_io) if one.stream is stream and one.is_keyframe)
    for _ in range(max(keyframes, default=0)):
        held_io.popleft()


def _until_it_breaks(packets: Iterator[Any]) -> Iterator[Any]:
    with suppress(av.FFmpegError):  # A writer may be killed in the middle of a packet.
        yield from packets


def _resumed(held: deque[Any], rest: Iterator[Any]) -> Iterator[Any]:
    while held:
        yield held.popleft()
    yield from rest

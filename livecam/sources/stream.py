"""Live streams: RTSP, HTTP (MJPEG, HLS) and anything else that FFmpeg speaks."""

import re
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.sources import containers, decoding
from livecam.sources.containers import Container
from livecam.sources.ffmpeg import av
from livecam.sources.sound import LiveSoundtrack, Soundtrack, sound_streams
from livecam.sources.source import Reader
from livecam.sources.video import LEAST_GAP_SECONDS, VideoReader
from livecam.urls import Url

# TCP, because UDP loses packets of large frames. A short probe, because it delays the start.
OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"}
# These carry no times; FFmpeg would invent 25 frames a second.
_UNTIMED = re.compile(r"mpjpeg|mjpeg|h264|hevc|.*_pipe|image2pipe")
# These come at their sender's pace, even where it states a length.
_SENT_IN_REAL_TIME = "rtsp", "rtp", "sdp"
# A stream's clock has jumped, and is set again, when it strays this far from ours, or
# falls back further than reordered frames explain.
_CLOCK_JUMP_SECONDS, _BACKWARD_JUMP_SECONDS = 3.0, 0.2
# Well over the three segments from which FFmpeg takes up a playlist.
_REMEMBERED_PACKETS = 4096


def open_stream(url: Url) -> Reader:
    """A URL may as well be a finished video, which is read whole."""
    container = containers.open_container(url, OPTIONS)
    return VideoReader(url, container) if is_recording(container) else StreamReader(url, container)


def is_recording(container: Container) -> bool:
    format = container.format.name
    has_an_end = container.duration or (containers.byte_count(container) and format != "hls")
    return bool(has_an_end) and format not in _SENT_IN_REAL_TIME


def is_untimed(container: Container) -> bool:
    return bool(_UNTIMED.fullmatch(container.format.name))


def packets_of(container: Container, stream: av.VideoStream) -> Iterator[Any]:
    return container.demux(stream, *sound_streams(container)[:1])


def while_video_comes(container: Container, stream: av.VideoStream, name: str) -> Iterator[Any]:
    """Sound alone satisfies FFmpeg's own timeout, and its first only empties the buffers."""
    waited = 0.0
    asked = time.monotonic()
    for packet in packets_of(container, stream):
        waited += time.monotonic() - asked
        if waited >= containers.TIMEOUT_SECONDS:
            raise SourceError(f"lost {name}: no picture in time")
        if packet.stream is stream:
            waited = 0.0
        yield packet
        asked = time.monotonic()


class StreamClock:
    """Rising times that keep a stream's own spacing of frames, and run on through reconnections."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.shift: float | None = None
        """From the stream's times to these."""
        self.stated = 0.0
        """The stream's latest time."""
        self._latest = 0.0
        self._rate = 25.0
        self._since: float | None = None

    def restart(self, rate: float, since: float | None = None) -> None:
        """For a new connection, whose first frame may be known to date from `since`."""
        self.shift = None
        self._rate = rate
        self._since = since

    def stamp(self, stated: float | None, paced: bool) -> float:
        """If it is `paced`, it waits until that time has come."""
        now = time.monotonic() - self.started
        if stated is not None:
            if self.shift is None:
                first = now if self._since is None else self._since - self.started
                self.shift = max(first, now - _CLOCK_JUMP_SECONDS / 2, self._next) - stated
            elif abs(stated + self.shift - now) > _CLOCK_JUMP_SECONDS:
                self.shift = max(now, self._next) - stated
            elif stated < self.stated - _BACKWARD_JUMP_SECONDS:
                self.shift = self._latest + 1 / self._rate - stated
            self.stated = stated
            if paced:
                self._pace(stated + self.shift - now)
            now = stated + self.shift
        self._latest = max(now, self._next)
        return self._latest

    @property
    def _next(self) -> float:
        return self._latest + LEAST_GAP_SECONDS

    def _pace(self, early: float) -> None:
        if early < 0:  # A late segment: play it at its own speed, rather than skip through it.
            self.started -= early
        time.sleep(min(max(early, 0), _CLOCK_JUMP_SECONDS))


class LiveReader(Reader):
    """Frames as they arrive, on a clock that runs on through reconnections."""

    live = True
    seekable = False

    def __init__(self, name: str, container: Container) -> None:
        self.name = name
        self.rate = float(decoding.video_stream(container, name).guessed_rate or 25)
        self._container: Container | None = container
        self._has_sound = bool(sound_streams(container))
        self._sound = LiveSoundtrack()
        self._arrived = time.monotonic()
        self._clock = StreamClock()
        self._played: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_PACKETS)

    def soundtrack(self) -> Soundtrack | None:
        return self._sound if self._has_sound else None

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
            self._container = None

    def _receive(self, stream: av.VideoStream, packets: Iterable[Any]) -> Iterator[Frame]:
        assert self._container is not None
        to_image = decoding.FrameConverter(stream)
        duration = 1 / (self.rate or 25)
        untimed = is_untimed(self._container)
        is_hls = self._container.format.name == "hls"
        self._clock.restart(self.rate or 25)
        for frame in decoding.deinterlaced(self._decoded(stream, packets, is_hls)):
            # HLS arrives in bursts of seconds, of which only the newest frame would be seen.
            stamp = self._clock.stamp(None if untimed else frame.time, paced=is_hls)
            if is_hls:
                self._arrived = time.monotonic()
            yield Frame(to_image(frame), stamp, duration=duration, arrived=self._arrived)

    def _decoded(
        self, stream: av.VideoStream, packets: Iterable[Any], is_hls: bool
    ) -> Iterator[av.VideoFrame]:
        """A playlist goes on offering its last segments, which are not played twice."""
        played_before = set(self._played)
        repeated = set()
        for packet in packets:
            self._arrived = time.monotonic()
            if is_hls and packet.size and packet.stream is stream:
                mark = packet.pts, zlib.crc32(packet)
                if mark in played_before:
                    repeated.add(packet.pts)
                else:
                    repeated.discard(packet.pts)
                    self._played.append(mark)
            for frame in decoding.decode(packet, on_damage=lambda: None):
                if isinstance(frame, av.VideoFrame):
                    if frame.pts not in repeated:
                        yield frame
                elif self._clock.shift is not None and frame.time is not None:
                    self._sound.add(frame.time + self._clock.shift, frame)


class StreamReader(LiveReader):
    def __init__(self, url: Url, container: Container) -> None:
        super().__init__(str(url), container)
        self._url = url

    def frames(self, start: float) -> Generator[Frame]:
        if self._container is None:
            self._container = containers.open_container(self._url, OPTIONS)
        length = (self._container.duration or 0) / av.time_base
        try:
            stream = decoding.video_stream(self._container, self.name)
            yield from self._receive(stream, while_video_comes(self._container, stream, self.name))
        except av.FFmpegError as error:
            raise SourceError(f"lost {self.name}: {containers.explain(error)}") from None
        finally:
            self.close()
        # A recorder that has played a recording to its stated end is not asked for it again.
        if not (length and abs(self._clock.stated - length) < 1):
            raise SourceError(f"lost {self.name}: the stream ended")

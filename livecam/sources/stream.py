"""Live streams: RTSP, HTTP (MJPEG, HLS), anything else that FFmpeg speaks, and named pipes."""

import re
import time
from collections.abc import Generator, Iterator

from livecam.errors import SourceError, without_secrets
from livecam.ffmpeg import av
from livecam.frame import Frame
from livecam.sources import decoding
from livecam.sources.sound import LiveSoundtrack, Soundtrack
from livecam.sources.source import Reader
from livecam.sources.video import LEAST_GAP, VideoReader

# TCP, because UDP loses packets of large frames. A short probe, because it delays the start.
_OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"}
# These carry no times; FFmpeg would invent 25 frames a second.
_UNTIMED = re.compile(r"mpjpeg|mjpeg|h264|hevc|.*_pipe|image2pipe")
# A stream's clock that strays this many seconds from ours has jumped, and is set again.
_CLOCK_JUMP = 3.0


def open_stream(url: str) -> Reader:
    """A URL may as well be a finished video, which is read whole and never reopened."""
    name = without_secrets(url).removeprefix("file:")
    container = decoding.open_container(url, name, _OPTIONS)
    sized = (container.size or 0) > 0 and container.format.name != "hls"
    if (sized or container.duration) and not _is_pipe(url):
        return VideoReader(url, name, container)
    return StreamReader(url, name, container)


def _is_pipe(url: str) -> bool:
    return url.startswith("file:") and not url.startswith("file://")


class StreamReader(Reader):
    live = True

    def __init__(self, url: str, name: str, container: decoding.Container) -> None:
        self.name, self._url = name, url
        self._container: decoding.Container | None = container
        stream = decoding.video_stream(container, name)
        self.rate = float(stream.guessed_rate or 25)
        self._has_sound = bool(_sound_streams(container))
        self._sound = LiveSoundtrack()
        self._started = self._arrived = time.monotonic()
        self._latest = 0.0
        self._shift: float | None = None

    def frames(self, start: float) -> Generator[Frame]:
        if self._container is None:
            self._container = decoding.open_container(self._url, self.name, _OPTIONS)
        self._shift = None
        try:
            yield from self._receive(self._container)
        except av.FFmpegError as error:
            if not _is_pipe(self._url):
                raise SourceError(f"lost {self.name}: {decoding.explain(error)}") from None
        finally:
            self.close()
        if not _is_pipe(self._url):
            raise SourceError(f"lost {self.name}: the stream ended")

    def soundtrack(self) -> Soundtrack | None:
        return self._sound if self._has_sound else None

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
            self._container = None

    def _receive(self, container: decoding.Container) -> Iterator[Frame]:
        stream = decoding.video_stream(container, self.name)
        make_image, duration = decoding.ImageMaker(stream), 1 / (self.rate or 25)
        untimed = bool(_UNTIMED.fullmatch(container.format.name))
        for frame in decoding.deinterlaced(self._decoded(container, stream)):
            # HLS arrives in bursts of seconds, of which only the newest frame would be seen.
            stamp = self._stamp(None if untimed else frame.time, container.format.name == "hls")
            yield Frame(make_image(frame), stamp, duration=duration, arrived=self._arrived)

    def _decoded(
        self, container: decoding.Container, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        for packet in container.demux(stream, *_sound_streams(container)[:1]):
            self._arrived = time.monotonic()
            for frame in decoding.decode(packet, on_damage=lambda: None):
                if isinstance(frame, av.VideoFrame):
                    yield frame
                elif self._shift is not None and frame.time is not None:
                    self._sound.add(frame.time + self._shift, frame)

    def _stamp(self, stated: float | None, paced: bool) -> float:
        """The stream's own spacing of frames, on a clock that runs on through reconnections."""
        now = time.monotonic() - self._started
        if stated is not None:
            if self._shift is None or abs(stated + self._shift - now) > _CLOCK_JUMP:
                self._shift = max(now, self._latest + LEAST_GAP) - stated
            if paced:
                self._pace(stated + self._shift - now)
            now = stated + self._shift
        self._latest = max(now, self._latest + LEAST_GAP)
        return self._latest

    def _pace(self, early: float) -> None:
        if early < 0:  # A late segment: play it at its own speed, rather than skip through it.
            self._started -= early
        time.sleep(min(max(early, 0), _CLOCK_JUMP))
        self._arrived = time.monotonic()


def _sound_streams(container: decoding.Container) -> list[av.AudioStream]:
    return [stream for stream in container.streams.audio if stream.codec_context]

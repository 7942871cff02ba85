"""Video files, on disk or behind a URL."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, Self

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.runtime.threads import uses_one_core
from livecam.sources import containers, decoding
from livecam.sources.ffmpeg import av
from livecam.sources.sound import FileSoundtrack, sound_streams
from livecam.sources.source import TIME_SLACK_SECONDS, Reader
from livecam.urls import Url

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".mod", ".3gp", ".3g2", ".dv", ".dav"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
    *(".m2t", ".m2v", ".m1v", ".mpe", ".mpv", ".tod", ".trp", ".vro", ".wtv", ".dif", ".avc"),
    *(".qt", ".f4v", ".divx", ".ogm", ".rm", ".rmvb", ".y4m", ".ivf", ".nut", ".obu", ".3gpp"),
}
# Frames that share a timestamp are moved this far apart, so that none is lost.
LEAST_GAP_SECONDS = 1e-3
# Content that stops this many seconds before the header says is reported as cut short.
_SHORTFALL_SECONDS = 0.5

_Timed = tuple[av.VideoFrame, float, float]
_PacketFilter = Callable[[Iterator[Any]], Iterator[Any]]

# AVCHD camcorders put tags of five bytes behind this mark, in the first frame's SEI.
_MDPM = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_YEAR_AND_MONTH, _DAY_AND_TIME = 0x18, 0x19
# No recording lasts this many seconds, so a first timestamp beyond it is a Unix time.
_UNIX_TIMES = 1e9, 4e9

log = logging.getLogger(__name__)


def with_rising_times(
    frames: Iterator[av.VideoFrame], origin: float, usual_step: float
) -> Iterator[_Timed]:
    """Each frame with its time and its duration, which is 0 for the last."""
    held: tuple[av.VideoFrame, float] | None = None
    shift = -origin
    for frame in decoding.deinterlaced(frames):
        expected = held[1] + usual_step if held else 0.0
        time = expected if frame.time is None else frame.time + shift
        if (
            held and time < held[1] - _SHORTFALL_SECONDS
        ):  # Joined recordings start their clock again.
            shift = shift + expected - time
            time = expected
        if held:
            time = max(time, held[1] + LEAST_GAP_SECONDS)
            yield *held, time - held[1]
        held = frame, time
    if held:
        yield *held, 0.0


class VideoReader(Reader):
    address: Path | Url

    def __init__(self, address: Path | Url, container: containers.Container | None = None) -> None:
        self.name = str(address)
        self.address = address
        container = self._container = container or containers.open_container(address)
        self._stream = decoding.video_stream(container, self.name)
        self._reported = False
        self._reached = 0.0
        self.rate = float(self._stream.guessed_rate or self._stream.average_rate or 25)
        if container.duration:
            self.duration = container.duration / av.time_base
        # Times count from the first frame, which only decoding tells: the header may name another.
        frames = self._decoded()
        first = next(frames, None)
        if first is None:
            container.close()
            raise SourceError(f"{self.name} has no frame that can be decoded")
        self._origin = first.time or 0.0
        self._unread: Iterator[av.VideoFrame] | None = chain([first], frames)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        if path.stat().st_size == 0:
            raise SourceError(f"cannot open {path}: the file is empty")
        reader = cls(path)
        reader.files = [path]
        return reader

    def frames(self, start: float) -> Generator[Frame]:
        to_image = decoding.FrameConverter(self._stream)
        for frame, time, duration in self._from(start):
            self._reached = time
            if time + duration > start + TIME_SLACK_SECONDS:
                yield Frame(to_image(frame), time, duration=duration)

    @property
    def has_sound(self) -> bool:
        return bool(sound_streams(self._container))

    @property
    def tags(self) -> dict[str, str]:
        stated = {**self._stream.metadata, **self._container.metadata}
        return {name.lower(): value for name, value in stated.items()}

    def clock_tags(self) -> dict[str, str]:
        """The tags, with the time that the stream itself states where no tag gives one."""
        self._unread = None
        self._reopen()
        first = bytes(next(self._packets()))
        time = recorded_at(self._container.format.name, self._origin, first)
        return ({"creation_time": time.isoformat()} if time else {}) | self.tags

    def soundtrack(self) -> FileSoundtrack | None:
        if not self.has_sound:
            return None
        return FileSoundtrack(containers.open_container(self.address), self._origin)

    def close(self) -> None:
        self._container.close()

    def _from(self, start: float, keep: _PacketFilter = iter) -> Iterator[_Timed]:
        """Frames from a keyframe at or before `start`.

        A format without an index lands between keyframes, so that the first frame decoded comes
        too late; then look further back.
        """
        lead = 0.0
        while start > lead and self._seek(start - lead):
            frames = self._timed(self._decoded(keep))
            first = next(frames, None)
            if first is not None and first[1] <= start + TIME_SLACK_SECONDS:
                yield first
                yield from frames
                return
            lead = max(2.0, 4 * lead)
        unread = self._unread
        self._unread = None
        if unread is None:
            self._reopen()
        yield from self._timed(unread or self._decoded(keep))

    def _reopen(self) -> None:
        """Seeking to zero misses the first frames of some formats."""
        self._container.close()
        self._container = containers.open_container(self.address)
        self._stream = decoding.video_stream(self._container, self.name)

    def _seek(self, seconds: float) -> bool:
        if self._stream.start_time is None or not self._stream.time_base:
            return False  # A bare stream has no timestamps to find a place by.
        self._unread = None
        target = int((self._origin + seconds) / float(self._stream.time_base))
        try:
            self._container.seek(target, stream=self._stream)
        except (av.FFmpegError, OverflowError):
            return False
        return True

    def _timed(self, frames: Iterator[av.VideoFrame]) -> Iterator[_Timed]:
        usual = 1 / (self.rate or 25)
        for frame, time, duration in with_rising_times(frames, self._origin, usual):
            yield frame, time, duration or self._last_duration(frame, time) or usual

    def _last_duration(self, frame: av.VideoFrame, time: float) -> float:
        """With B-frames at an uneven rate, a frame may carry another's duration."""
        stated = float(frame.duration * (frame.time_base or 0))
        left = float((self._stream.duration or 0) * (self._stream.time_base or 0)) - time
        return left if 1 / (self.rate or 25) / 2 < left < stated else stated

    def _decoded(self, keep: _PacketFilter = iter) -> Iterator[av.VideoFrame]:
        decoder = self._decoder = decoding.decoder_of(self._stream)
        if not decoder.is_open:
            decoder.thread_type = "AUTO"
            decoder.thread_count = int(uses_one_core())  # 0 is every core.
        for packet in keep(self._packets()):
            for frame in decoding.decode(packet, lambda: self._report("is damaged"), decoder):
                yield decoding.stamped(frame, self._stream)

    def _packets(self) -> Iterator[Any]:
        """The video's packets, then the empty one that drains the decoder."""
        end = 0.0
        problem = None
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream is self._stream:
                    yield packet
        except av.FFmpegError as error:
            problem = f"breaks off ({containers.explain(error)})"
        except IndexError:  # PyAV fails at the very end of a file that gained a stream midway.
            pass
        yield self._drain()
        # A transport stream's clock may wrap round, so that it begins before zero.
        end -= min(0, self._container.start_time or 0) / av.time_base
        if self._reached and (
            problem or (self.duration and 0 < end < self.duration - _SHORTFALL_SECONDS)
        ):
            self._reported = False
            self._report(problem or f"should last {self.duration:.1f} s but is cut short")

    def _drain(self) -> Any:
        packet: Any = av.Packet()
        packet.stream = self._stream
        return packet

    def _report(self, problem: str) -> None:
        if not self._reported:
            self._reported = True
            log.warning(
                "%s %s near %.1f s; using the part that can be read",
                self.name,
                problem,
                self._reached,
            )


def recorded_at(format_name: str, first_timestamp: float, first_packet: bytes) -> datetime | None:
    if _UNIX_TIMES[0] < first_timestamp < _UNIX_TIMES[1]:
        time = datetime.fromtimestamp(int(first_timestamp), UTC)
        # Dahua's recorders store their wall clock, which FFmpeg reads as if it were UTC.
        return time.replace(tzinfo=None) if format_name == "dhav" else time
    _, mark, rest = first_packet.partition(_MDPM)
    if not (mark and rest):
        return None
    payload = rest[:1024].replace(b"\0\0\3", b"\0\0")  # H.264's escape for a start code.
    entries = payload[1 : 1 + 5 * payload[0]]
    tags = {entries[at]: entries[at + 1 : at + 5] for at in range(0, len(entries), 5)}
    with suppress(KeyError, ValueError):
        digits = (tags[_YEAR_AND_MONTH][1:] + tags[_DAY_AND_TIME]).hex()
        return datetime.strptime(digits, "%Y%m%d%H%M%S")
    return None

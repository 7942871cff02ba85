"""The H.264 encoder, and the MP4 file that takes its packets."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Any

from livecam.errors import reason
from livecam.files.targets import Target
from livecam.imaging.images import Image, Size, letterboxed
from livecam.sinks.sound import LONGEST_STEP_SECONDS, SoundWriter
from livecam.sinks.yuv import to_yuv420
from livecam.sources.decoding import TICK
from livecam.sources.ffmpeg import av
from livecam.sources.sound import Soundtrack

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov"}
# No B-frames: with them the muxer misstates the length of uneven clips, and may hide a frame.
X264_OPTIONS = {"preset": "veryfast", "bf": "0"}
# Flat colour has no grain to keep and no fades, and its edges need the bits. These settings are
# quicker, and at a CRF that is higher by this much they give about the same size and sharpness.
FLAT_X264_OPTIONS = {"x264-params": "aq-mode=0:psy=0:weightp=0:me=dia:partitions=p8x8"}
FLAT_CRF_OFFSET = 2.5
TICKS_PER_SECOND = TICK.denominator
_LONGEST_TICKS = LONGEST_STEP_SECONDS * TICKS_PER_SECOND
OWN_COMMENT = "Made by livecam"
"""By which `scan` knows that a clip is no footage."""
_BT709 = 1
_LIMITED_RANGE = 1
# Written in fragments, which play after a crash, and closed as an ordinary indexed MP4.
_MUXER_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
    "max_interleave_delta": "500000",
    "use_editlist": "1",
}

_SUBTITLE_STYLE = (
    b"[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n"
    b"Format: Name, Fontname, Fontsize, PrimaryColour, Alignment\n"
    b"Style: Default,Arial,16,&Hffffff,2\n"
)


def x264_options(crf: int, is_flat: bool) -> dict[str, str]:
    """`is_flat` says that the frames are quantized."""
    if is_flat:
        return {**X264_OPTIONS, **FLAT_X264_OPTIONS, "crf": str(min(crf + FLAT_CRF_OFFSET, 51))}
    return {**X264_OPTIONS, "crf": str(crf)}


class Encoder:
    """Frames of another size are fitted to `size`. With `low_latency`, no frame is held back."""

    def __init__(
        self, size: Size, rate: float | None, crf: int, low_latency: bool, is_flat: bool = False
    ) -> None:
        options = {**x264_options(crf, is_flat), "forced-idr": "1"}
        if low_latency:
            options["tune"] = "zerolatency"
        self._size = size
        # Files copy their header from this stream, whose own container stays empty.
        self._holder = av.open(io.BytesIO(), "w", "mp4")
        steady_rate = Fraction(min(rate or 25, 240)).limit_denominator(1001)
        self.stream = self._holder.add_stream("libx264", steady_rate, options)
        codec = self.stream.codec_context
        codec.width, codec.height = (length + length % 2 for length in size)
        codec.pix_fmt = "yuv420p"
        codec.thread_type = "SLICE" if low_latency else "FRAME"
        self.stream.time_base = codec.time_base = Fraction(1, TICKS_PER_SECOND)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        self._holder.start_encoding()
        self._durations: dict[int, int] = {}
        self._tick = -1
        self._planes: Image | None = None

    def encode(self, image: Image, time: float, duration: float, key: bool = False) -> list[Any]:
        packets = []
        tick = round(time * TICKS_PER_SECOND)
        while self._planes is not None and tick - self._tick > _LONGEST_TICKS:
            packets += self._encode(self._planes, self._tick + _LONGEST_TICKS // 2, 1, key=False)
        self._planes = to_yuv420(letterboxed(image, self._size))
        return packets + self._encode(self._planes, tick, round(duration * TICKS_PER_SECOND), key)

    def finish(self) -> list[Any]:
        return self._with_durations(self.stream.encode(None))

    def _encode(self, planes: Image, tick: int, ticks: int, key: bool) -> list[Any]:
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        self._tick = max(tick, self._tick + 1)
        frame.pts = self._tick
        frame.time_base = Fraction(1, TICKS_PER_SECOND)
        if key:
            frame.pict_type = av.video.frame.PictureType.I
        self._durations[self._tick] = min(max(1, ticks), _LONGEST_TICKS // 2)
        return self._with_durations(self.stream.encode(frame))

    def _with_durations(self, packets: list[Any]) -> list[Any]:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
        return packets


class ClipFile:
    """It takes packets like those of `template`, and begins at their tick `origin`. With the time
    of day at its start, it gets a clock as subtitles."""

    def __init__(
        self,
        target: Target,
        template: av.VideoStream,
        track: Soundtrack | None,
        origin: int = 0,
        is_marked: bool = True,
        clock: datetime | None = None,
    ) -> None:
        self.target = target
        self.origin = origin
        with self._writing():
            name = CONTAINERS[target.path.suffix.lower()]
            self._container = av.open(
                f"file:{target.draft}", "w", name, container_options=_MUXER_OPTIONS
            )
            if is_marked:
                self._container.metadata["comment"] = OWN_COMMENT
            self._stream = self._container.add_stream_from_template(template)
            self._stream.time_base = Fraction(1, TICKS_PER_SECOND)
            self._track = track
            self._sound = SoundWriter(self._container, self._track) if self._track else None
            self._clock = _ClockWriter(self._container, clock) if clock else None

    def add(self, packets: list[Any]) -> None:
        with self._writing():
            for packet in packets:
                copy: Any = av.Packet(bytes(packet))  # The next clip's pre-roll may need it too.
                copy.pts = packet.pts - self.origin
                copy.dts = packet.dts - self.origin
                copy.duration = packet.duration
                copy.is_keyframe = packet.is_keyframe
                copy.stream = self._stream
                copy.time_base = packet.time_base
                if self._clock:
                    self._clock.write_until(copy.dts / TICKS_PER_SECOND)
                self._container.mux(copy)

    def add_sound(self, until: float, shift: float, jump_to: float | None = None) -> None:
        """Times are the source's, and `shift` turns them into the clip's."""
        if self._sound:
            with self._writing():
                if jump_to is not None:
                    self._sound.jump(jump_to)
                self._sound.write_until(until, shift)

    def close(self, last_packets: list[Any]) -> None:
        with self._writing():
            try:
                self.add(last_packets)
                if self._sound:
                    self._sound.finish()
            finally:
                if self._track:
                    self._track.close()
                self._container.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.target.writing():
            try:
                yield
            except av.FFmpegError as error:
                raise OSError(error.errno, reason(error)) from error


class _ClockWriter:
    def __init__(self, container: av.container.OutputContainer, start: datetime) -> None:
        container.metadata["creation_time"] = f"{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        self._container = container
        self._start = start
        self._second = 0
        self._stream: Any = container.add_stream("mov_text")
        self._stream.time_base = Fraction(1, 1000)
        self._stream.codec_context.subtitle_header = _SUBTITLE_STYLE

    def write_until(self, seconds: float) -> None:
        while self._second <= seconds:
            text = f"{self._start + timedelta(seconds=self._second):%Y-%m-%d %H:%M:%S}".encode()
            packet: Any = av.Packet(len(text).to_bytes(2) + text)
            packet.pts = packet.dts = self._second
            packet.duration = 1
            packet.time_base = Fraction(1)
            packet.is_keyframe = True
            packet.stream = self._stream
            self._container.mux(packet)
            self._second += 1

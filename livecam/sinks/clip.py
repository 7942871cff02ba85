"""A clip's two halves: the H.264 encoder, and the MP4 file that takes its packets."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from livecam.errors import reason
from livecam.ffmpeg import av
from livecam.images import Image, Size, letterboxed
from livecam.sinks.sound import LONGEST_STEP_SECONDS, SoundWriter
from livecam.sinks.target import Target
from livecam.sinks.yuv import to_yuv420
from livecam.sources.source import Reader

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov"}
# No B-frames: with them the muxer misstates the length of uneven clips, and may hide a frame.
X264_OPTIONS = {"preset": "veryfast", "bf": "0"}
TICKS = 90_000  # Fine enough for any rate, and for rates that vary.
_LONGEST_TICKS = LONGEST_STEP_SECONDS * TICKS
OWN_COMMENT = "Made by livecam"
"""By which `scan` knows that a clip is no footage."""
_BT709, _LIMITED_RANGE = 1, 1
# Written in fragments, which play after a crash, and closed as an ordinary indexed MP4.
_MUXER_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
    "max_interleave_delta": "500000",
    "use_editlist": "1",
}


class Encoder:
    """Frames of another size are fitted to `size`. A `prompt` one holds no frame back."""

    def __init__(self, size: Size, rate: float | None, crf: int, prompt: bool) -> None:
        options = {**X264_OPTIONS, "crf": str(crf), "forced-idr": "1"}
        if prompt:
            options["tune"] = "zerolatency"
        self._size = size
        # Files copy their header from this stream, whose own container stays empty.
        self._holder = av.open(io.BytesIO(), "w", "mp4")
        steady_rate = Fraction(min(rate or 25, 240)).limit_denominator(1001)
        self.stream = self._holder.add_stream("libx264", steady_rate, options)
        codec = self.stream.codec_context
        codec.width, codec.height = (length + length % 2 for length in size)
        codec.pix_fmt, codec.thread_type = "yuv420p", "SLICE" if prompt else "FRAME"
        self.stream.time_base = codec.time_base = Fraction(1, TICKS)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        self._holder.start_encoding()
        self._durations: dict[int, int] = {}
        self._tick = -1
        self._planes: Image | None = None

    def encode(self, image: Image, time: float, duration: float, key: bool = False) -> list[Any]:
        packets, tick = [], round(time * TICKS)
        while self._planes is not None and tick - self._tick > _LONGEST_TICKS:
            packets += self._encode(self._planes, self._tick + _LONGEST_TICKS // 2, 1, key=False)
        self._planes = to_yuv420(letterboxed(image, self._size))
        return packets + self._encode(self._planes, tick, round(duration * TICKS), key)

    def finish(self) -> list[Any]:
        return self._with_durations(self.stream.encode(None))

    def _encode(self, planes: Image, tick: int, ticks: int, key: bool) -> list[Any]:
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        self._tick = max(tick, self._tick + 1)
        frame.pts, frame.time_base = self._tick, Fraction(1, TICKS)
        if key:
            frame.pict_type = av.video.frame.PictureType.I
        self._durations[self._tick] = min(max(1, ticks), _LONGEST_TICKS // 2)
        return self._with_durations(self.stream.encode(frame))

    def _with_durations(self, packets: list[Any]) -> list[Any]:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
        return packets


class ClipFile:
    """Its clock starts at the encoder's tick `origin`."""

    def __init__(self, target: Target, encoder: Encoder, source: Reader, origin: int = 0) -> None:
        self.target, self.origin = target, origin
        with self._writing():
            name = CONTAINERS[target.path.suffix.lower()]
            self._container = av.open(
                f"file:{target.draft}", "w", name, container_options=_MUXER_OPTIONS
            )
            if source.files or source.live:
                self._container.metadata["comment"] = OWN_COMMENT
            self._stream = self._container.add_stream_from_template(encoder.stream)
            self._stream.time_base = Fraction(1, TICKS)
            self._track = source.soundtrack()
            self._sound = SoundWriter(self._container, self._track) if self._track else None

    def add(self, packets: list[Any]) -> None:
        with self._writing():
            for packet in packets:
                copy: Any = av.Packet(bytes(packet))  # The next clip's pre-roll may need it too.
                copy.pts = copy.dts = packet.pts - self.origin
                copy.duration, copy.is_keyframe = packet.duration, packet.is_keyframe
                copy.stream, copy.time_base = self._stream, packet.time_base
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

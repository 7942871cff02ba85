"""Clips: H.264 in MP4, with the source's timing and sound."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from typing import Any, Self

from livecam.errors import OutputError, reason
from livecam.ffmpeg import av
from livecam.frame import Frame
from livecam.images import Image, Size, letterboxed, size_of
from livecam.options import CRF
from livecam.sinks.sound import SoundWriter
from livecam.sinks.target import Target
from livecam.sinks.yuv import to_yuv420
from livecam.sources.source import Reader

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov"}
# No B-frames: with them the muxer misstates the length of uneven clips, and may hide a frame.
X264_OPTIONS = {"preset": "veryfast", "bf": "0"}
MAX_SIDE = 8192
TICKS = 90_000  # Fine enough for any rate, and for rates that vary.
_FRAMES_QUEUED = 4
_BT709, _LIMITED_RANGE = 1, 1
# Written in fragments, which play after a crash, and closed as an ordinary indexed MP4.
_MUXER_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
    "max_interleave_delta": "500000",
    "use_editlist": "1",
}


class Recorder:
    """Encodes on its own thread. The first frame sets the size; later ones are fitted to it."""

    def __init__(self, target: Target, source: Reader, crf: int = CRF.default) -> None:
        self.target = target
        self.size: Size | None = None
        self.seconds = 0.0
        self._source, self._crf = source, CRF.checked(crf)
        self._clip: _Clip | None = None
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="livecam-recorder")
        self._pending: deque[Future[None]] = deque()
        self._shift = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with suppress(*[OutputError] * bool(failure)):  # The first failure is the one to tell.
            self._close()

    def write(self, image: Image, frame: Frame) -> None:
        """Queue an image, which must not change afterwards, at the time of `frame`."""
        jumped = self.size is None or frame.jumped
        if jumped:
            self._shift = self.seconds - frame.time
        self.size = self.size or size_of(image)
        self.seconds = frame.time + self._shift + frame.duration
        timing = frame.time, frame.duration, self._shift, jumped
        self._pending.append(self._worker.submit(self._encode, image, *timing))
        while self._pending and (len(self._pending) > _FRAMES_QUEUED or self._pending[0].done()):
            self._collect(self._pending.popleft())

    def keep_trailing_sound(self) -> None:
        """The source is at its end: take the sound that outlasts the last frame too."""
        if self.size is not None:
            self._pending.append(self._worker.submit(self._write_trailing_sound))

    def _write_trailing_sound(self) -> None:
        if self._clip and self._clip.sound:
            self._clip.sound.write_until(float("inf"), self._shift)

    def _encode(self, image: Image, time: float, duration: float, shift: float, jump: bool) -> None:
        assert self.size is not None
        clip = self._clip = self._clip or _Clip(self.target, self._source, self.size, self._crf)
        clip.add(letterboxed(image, self.size), time + shift, duration)
        if clip.sound:
            if jump:
                clip.sound.jump(time)
            clip.sound.write_until(time + duration, shift)

    def _close(self) -> None:
        self._pending.append(
            self._worker.submit(lambda: self._clip.close() if self._clip else None)
        )
        self._worker.shutdown()
        while self._pending:
            self._collect(self._pending.popleft())

    def _collect(self, job: Future[None]) -> None:
        with self.target.writing():
            try:
                job.result()
            except av.FFmpegError as error:
                raise OSError(error.errno, reason(error)) from error


class _Clip:
    def __init__(self, target: Target, source: Reader, size: Size, crf: int) -> None:
        name = CONTAINERS[target.path.suffix.lower()]
        self._container = av.open(
            f"file:{target.draft}", "w", name, container_options=_MUXER_OPTIONS
        )
        options = {**X264_OPTIONS, "crf": str(crf)}
        if source.live:
            options["tune"] = "zerolatency"  # Frames held in the encoder would die with a crash.
        rate = Fraction(min(source.rate or 25, 240)).limit_denominator(1001)
        stream = self._stream = self._container.add_stream("libx264", rate, options)
        codec = stream.codec_context
        codec.width, codec.height = (length + length % 2 for length in size)
        codec.pix_fmt, codec.thread_type = "yuv420p", "SLICE" if source.live else "FRAME"
        stream.time_base = codec.time_base = Fraction(1, TICKS)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _LIMITED_RANGE
        self._track = source.soundtrack()
        self.sound = SoundWriter(self._container, self._track) if self._track else None
        self._durations: dict[int, int] = {}
        self._tick = -1

    def add(self, image: Image, time: float, duration: float) -> None:
        frame = av.VideoFrame.from_numpy_buffer(to_yuv420(image), format="yuv420p")
        self._tick = max(round(time * TICKS), self._tick + 1)
        frame.pts, frame.time_base = self._tick, Fraction(1, TICKS)
        self._durations[self._tick] = max(1, round(duration * TICKS))
        self._mux(self._stream.encode(frame))

    def close(self) -> None:
        try:
            self._mux(self._stream.encode(None))
            if self.sound:
                self.sound.finish()
        finally:
            if self._track:
                self._track.close()
            self._container.close()

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)

"""Receiving a camera's packets on a thread, for ever: it waits for one that is absent, and connects
again after any failure. Nothing is decoded here but the sound."""

import io
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from livecam.errors import LivecamError, SourceError, reason
from livecam.imaging.images import Image, Size, jpeg_bytes, size_of
from livecam.sources import containers, decoding, stream
from livecam.sources.camera import CameraReader
from livecam.sources.containers import Container
from livecam.sources.decoding import TICK, Codec
from livecam.sources.ffmpeg import av
from livecam.sources.sound import sound_streams
from livecam.sources.source import FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS
from livecam.urls import Url

# With more than this waiting, the computer cannot keep up, and the backlog is given up.
_MOST_SECONDS, _MOST_BYTES = 60.0, 64_000_000
# A stream that is joined between two keyframes tells its size only at the next.
_OPTIONS = stream.OPTIONS | {"analyzeduration": "8000000", "fpsprobesize": "8"}
_PLAYABLE_FORMATS = "yuv420p", "yuvj420p"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Connection:
    """What it takes to decode or to copy packets, also after their container has been closed."""

    codec: Codec
    decoder: Any
    rate: float
    to_image: Callable[[av.VideoFrame], Image]
    template: av.VideoStream | None = None
    """For a clip's stream, if every browser plays the packets as they are."""
    has_sound: bool = False


@dataclass(frozen=True, eq=False)
class Piece:
    """A packet of video, whose timestamps are on the receiver's clock; or some sound; or neither,
    at the end of a connection."""

    connection: Connection
    time: float
    arrived: float
    """By `monotonic`."""
    packet: Any = None
    sound: av.AudioFrame | None = None

    @property
    def is_end(self) -> bool:
        return self.packet is None and self.sound is None

    @property
    def is_keyframe(self) -> bool:
        return self.packet is not None and self.packet.is_keyframe

    @property
    def size(self) -> int:
        return 0 if self.packet is None else int(self.packet.size)


@dataclass(frozen=True)
class Webcam:
    device: int | str
    size: Size | None = None
    fps: float | None = None


class Receiver:
    """A file is played once, at its own pace."""

    def __init__(self, name: str, address: Url | Path | Webcam) -> None:
        self.name = name
        self.problem: str | None = None
        """Why there is no picture. It does not hold the address."""
        self.last_heard = monotonic()
        self.has_ended = False
        self.lock = threading.Condition()
        self._address = address
        self._webcam: CameraReader | None = None
        self._clock = stream.StreamClock()
        self._backlog = deque[Piece]()
        self._bytes = 0
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="livecam-receiver", daemon=True).start()

    @property
    def zero(self) -> float:
        """The time of `monotonic` at which the pieces' time is 0."""
        return self._clock.started

    def pieces(self) -> Iterator[Piece]:
        """In order, until it is closed."""
        while True:
            with self.lock:
                self.lock.wait_for(lambda: self._backlog or self.has_ended or self._closed.is_set())
                if not self._backlog or self._closed.is_set():
                    return
                piece = self._backlog.popleft()
                self._bytes -= piece.size
            yield piece

    def close(self) -> None:
        self._closed.set()
        with self.lock:
            self.lock.notify_all()

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while not (self._closed.is_set() or self.has_ended):
            piece = None
            try:
                for piece in self._receive():
                    if self._closed.is_set():
                        return
                    self._add(piece)
                    pause = FIRST_RETRY_SECONDS
                is_over = True
            except Exception as error:  # Whatever a camera sends, it is tried again.
                self._note_problem(error)
                is_over = False
            with self.lock:
                if piece:
                    self._backlog.append(Piece(piece.connection, piece.time, piece.arrived))
                self.has_ended = is_over
                self.lock.notify_all()
            self._closed.wait(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)

    def _note_problem(self, error: Exception) -> None:
        text = str(error) if isinstance(error, LivecamError) else reason(error)
        address = str(self._address)
        for start in f"cannot open {address}: ", f"lost {address}: ":
            text = text.removeprefix(start)
        text = text.replace(address, "the camera")
        if isinstance(self._address, Url) and self._address.host:
            text = text.replace(self._address.host, "the camera")
        if text != self.problem and not self._closed.is_set():
            log.warning("Waiting for the camera %s: %s", self.name, text)
        self.problem = text

    def _add(self, piece: Piece) -> None:
        if piece.packet is not None:
            if self.problem:
                log.info("The camera %s sends pictures", self.name)
            self.problem = None
            self.last_heard = piece.arrived
        with self.lock:
            waited = piece.time - self._backlog[0].time if self._backlog else 0.0
            if piece.is_keyframe and (waited > _MOST_SECONDS or self._bytes > _MOST_BYTES):
                log.warning("Too busy: %.0f s of the camera %s are left out", waited, self.name)
                self._backlog.clear()
                self._bytes = 0
            if self._bytes < 2 * _MOST_BYTES:
                self._backlog.append(piece)
                self._bytes += piece.size
                self.lock.notify_all()

    def _receive(self) -> Iterator[Piece]:
        if isinstance(self._address, Webcam):
            yield from self._from_webcam(self._address)
            return
        asked = monotonic()
        with closing(containers.open_container(self._address, _OPTIONS)) as container:
            is_recording = isinstance(self._address, Path) or stream.is_recording(container)
            try:
                yield from self._from_container(container, is_recording, asked)
            except av.FFmpegError as error:
                raise SourceError(containers.explain(error)) from None
        if not is_recording:
            raise SourceError("the stream ended")

    def _from_container(self, container: Container, paced: bool, asked: float) -> Iterator[Piece]:
        video = decoding.video_stream(container, str(self._address))
        connection = _connection_to(container, video)
        is_untimed = stream.is_untimed(container) and not paced
        paced = paced or container.format.name == "hls"
        clock = self._clock
        # What came while the stream was being examined is given at once, but is as old as that.
        clock.restart(connection.rate, since=None if paced or is_untimed else asked)
        for packet in stream.while_video_comes(container, video, str(self._address)):
            if packet.stream is not video:
                for sound in decoding.decode(packet, on_damage=lambda: None):
                    if clock.shift is not None and sound.time is not None:
                        yield Piece(connection, sound.time + clock.shift, monotonic(), sound=sound)
            elif packet.size:
                order = packet.pts if packet.dts is None else packet.dts
                stated = None if is_untimed or order is None else float(order * packet.time_base)
                if stated is None and paced:
                    stated = clock.stated + 1 / connection.rate
                delay = float((packet.pts - order) * packet.time_base) if packet.pts else 0.0
                yield self._timed(connection, packet, clock.stamp(stated, paced), delay)

    def _from_webcam(self, webcam: Webcam) -> Iterator[Piece]:
        """Its pictures become packets too, so that the last seconds take little memory."""
        self._webcam = self._webcam or CameraReader(webcam.device, webcam.size, webcam.fps)
        connection = None
        for frame in self._webcam.frames(0.0):
            if connection is None:
                codec = Codec("mjpeg", None, size_of(frame.image))
                rate = self._webcam.rate or 30
                connection = Connection(codec, codec.decoder(), rate, _as_bgr)
            packet = av.Packet(jpeg_bytes(frame.image, 90))
            packet.is_keyframe = True
            yield self._timed(connection, packet, self._clock.stamp(None, paced=False), 0.0)

    def _timed(self, connection: Connection, packet: Any, time: float, delay: float) -> Piece:
        packet.time_base = TICK
        packet.dts = round(time / TICK)
        packet.pts = round((time + max(delay, 0.0)) / TICK)
        packet.duration = round(1 / connection.rate / TICK)
        return Piece(connection, time, monotonic(), packet)


def _connection_to(container: Container, video: av.VideoStream) -> Connection:
    context = video.codec_context
    template = None
    if context.name == "h264" and context.pix_fmt in _PLAYABLE_FORMATS and context.extradata:
        with suppress(av.FFmpegError):  # The stream keeps its container, which stays empty.
            template = av.open(io.BytesIO(), "w", "mp4").add_stream_from_template(video)
    context.thread_count = 1
    return Connection(
        Codec.of(video),
        context,
        min(float(video.guessed_rate or video.average_rate or 25), 120),
        decoding.FrameConverter(video),
        template,
        bool(sound_streams(container)),
    )


def _as_bgr(frame: av.VideoFrame) -> Image:
    scaler = av.video.reformatter.VideoReformatter()
    return (
        scaler.reformat(frame, format="bgr24", threads=1).to_ndarray().astype("u1", "C", copy=False)
    )

"""From PyAV's packets to upright sRGB images. Files and streams share this."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import cv2
import numpy as np

from livecam.errors import SourceError
from livecam.imaging.images import Image, Size, laid_over
from livecam.sources import wide_color
from livecam.sources.containers import Container
from livecam.sources.ffmpeg import av

MAX_VIDEO_PIXELS = 8192 * 5120
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_VIDEO_PIXELS)}  # Should the size grow midway.
# FFmpeg will render any text file as a film of a terminal.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
# FFmpeg's own decoders leave out WebM's alpha.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_UNSTATED_MATRIX = 2
TICK = Fraction(1, 90_000)
"""Fine enough for any rate, and for rates that vary."""


@dataclass(frozen=True)
class Codec:
    """What it takes to make another decoder for a stream."""

    name: str
    header: bytes | None
    size: Size
    pixel_format: str | None = None

    @classmethod
    def of(cls, stream: av.VideoStream) -> Self:
        like = stream.codec_context
        return cls(like.name, like.extradata, (like.width, like.height), like.pix_fmt)

    def decoder(self, **options: str) -> Any:
        decoder: Any = av.CodecContext.create(self.name, "r")
        decoder.extradata = self.header
        decoder.thread_count = 1
        decoder.width, decoder.height = self.size
        if self.pixel_format:
            decoder.pix_fmt = self.pixel_format
        decoder.options = DECODER_OPTIONS | options
        return decoder


def video_stream(container: Container, name: str) -> av.VideoStream:
    """The first moving picture. Closes the container if there is none that we take."""
    for stream in container.streams.video:
        codec = stream.codec_context
        cover = stream.disposition & av.stream.Disposition.attached_pic
        if codec is not None and codec.name not in _TEXT_CODECS and not cover:
            if codec.width * codec.height <= MAX_VIDEO_PIXELS:
                codec.options = dict(DECODER_OPTIONS)
                return stream
            size = f"{codec.width}x{codec.height}"
            container.close()
            raise SourceError(f"{name} is {size}, past the limit of 8192x5120 pixels a frame")
    container.close()
    raise SourceError(f"{name} holds no video that can be decoded")


def decoder_of(stream: av.VideoStream) -> Any:
    name = _ALPHA_DECODERS.get(stream.codec_context.name)
    if name is None or "alpha_mode" not in map(str.lower, stream.metadata):
        return stream.codec_context
    decoder = av.CodecContext.create(name, "r")
    decoder.options = dict(DECODER_OPTIONS)
    return decoder


def decode(packet: Any, on_damage: Callable[[], None], decoder: Any = None) -> list[Any]:
    """The packet's frames. A damaged packet costs only its own."""
    try:
        frames: list[Any] = decoder.decode(packet) if decoder else packet.decode()
    except av.EOFError:
        return []
    except av.FFmpegError:
        on_damage()
        # An empty packet drains the decoder, which may hold good frames behind the bad one.
        return [] if packet.size else decode(packet, on_damage, decoder)
    if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
        on_damage()
    return frames


def stamped(frame: av.VideoFrame, stream: av.VideoStream) -> av.VideoFrame:
    # AVI stores no presentation times; those that FFmpeg makes up are out of order.
    in_avi = stream.container.format.name == "avi"
    frame.pts = frame.dts if in_avi else frame.best_effort_timestamp
    frame.time_base = stream.time_base
    return frame


def deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One progressive frame for each frame."""
    graph = None
    shape = None
    for frame in frames:
        if graph is not None and shape != (frame.width, frame.height, frame.format.name):
            yield from _filtered(graph, None)
            graph = None
        if graph is None and frame.interlaced_frame:
            graph = _deinterlacer(frame)
            shape = (frame.width, frame.height, frame.format.name)
        if graph is None:
            yield frame
        else:
            yield from _filtered(graph, frame)
    if graph is not None:
        yield from _filtered(graph, None)


def _deinterlacer(frame: av.VideoFrame) -> av.filter.Graph:
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
    )
    bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
    graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
    return graph


def _filtered(graph: av.filter.Graph, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
    graph.vpush(frame)
    while True:
        try:
            yield graph.vpull()
        except (av.BlockingIOError, av.EOFError):
            return


class FrameConverter:
    """Converts one stream's frames; it keeps the scaler, which is slow to set up."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if not 0.2 <= self._pixel_aspect <= 5:  # No real format; a damaged header.
            self._pixel_aspect = 1.0
        self._scaler = av.video.reformatter.VideoReformatter()
        self._turn = threading.Lock()
        stated = stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
        self._crop: list[int] = np.frombuffer(stated, "<u4", 4).tolist()
        # Screen recorders leave the fourth byte of a raw pixel unset.
        in_avi = stream.container.format.name == "avi"
        self._may_have_alpha = not (in_avi and stream.codec_context.name == "rawvideo")

    def __call__(self, frame: av.VideoFrame) -> Image:
        with self._turn:
            image = self._cropped(self._colours(frame))
        height, width = image.shape[:2]
        square_width = max(1, round(width * self._pixel_aspect))
        if square_width != width:
            image = np.asarray(cv2.resize(image, (square_width, height)))
        return _upright(image, frame)

    def _colours(self, frame: av.VideoFrame) -> Image:
        if wide_color.is_wide(frame.color_trc, frame.color_primaries):
            return wide_color.frame_to_srgb(frame, self._scaler)
        is_hd = min(frame.width, frame.height) > 576 or max(frame.width, frame.height) >= 1280
        if is_hd and frame.colorspace == _UNSTATED_MATRIX and not frame.format.is_rgb:
            frame.colorspace = 1  # Players take it for BT.709.
        has_alpha = self._may_have_alpha and any(c.is_alpha for c in frame.format.components)
        converted = self._scaler.reformat(frame, format="bgra" if has_alpha else "bgr24", threads=1)
        image = np.ascontiguousarray(converted.to_ndarray(), np.uint8)
        if has_alpha:
            return laid_over(image[..., :3].copy(), image[..., 3].copy(), 255)
        return image

    def _cropped(self, image: Image) -> Image:
        """As the container states. The decoder has applied the codec's own crop."""
        top, bottom, left, right = self._crop
        kept = image[top : max(0, len(image) - bottom), left : max(0, image.shape[1] - right)]
        return np.ascontiguousarray(kept) if kept.size else image


def _upright(image: Image, frame: av.VideoFrame) -> Image:
    """Apply the display matrix, which may mirror as well as turn."""
    # Not `frame.side_data`: that ties the frame into a cycle, which holds on to its pixels.
    stated = av.sidedata.sidedata.SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore
    if stated is None:
        return image
    matrix = np.frombuffer(bytes(stated), np.int32)
    a, b, c, d = (int(value) for value in matrix[[0, 1, 3, 4]])
    if abs(b) > abs(a):
        image = np.asarray(cv2.transpose(image))
        a = c
        d = b
    if a < 0 or d < 0:
        image = np.asarray(cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0)))
    return image

"""From PyAV's packets to upright sRGB images. Files and streams share this."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cv2
import numpy as np

from livecam.errors import SourceError, reason
from livecam.ffmpeg import av
from livecam.images import Image
from livecam.sources import wide_color

MAX_VIDEO_PIXELS = 8192 * 5120
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_VIDEO_PIXELS)}  # Should the size grow midway.
TIMEOUT = 5.0
Container = av.container.InputContainer
# FFmpeg will render any text file as a film of a terminal.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}


def open_container(url: str, name: str, options: dict[str, str] | None = None) -> Container:
    # PyAV 18 fails on titles that are not UTF-8 unless told otherwise; 19 has no such option.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if _av_major() < 19 else {}
    timeout = None if url.startswith("file:") else (2 * TIMEOUT, TIMEOUT)
    try:
        container: Container = av.open(url, "r", options=options, timeout=timeout, **lenient)
    except av.FFmpegError as error:
        # Not chained: PyAV's error holds the URL with its password.
        raise SourceError(f"cannot open {name}: {explain(error)}") from None
    return container


def explain(error: av.FFmpegError) -> str:
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is not a video or picture, or its header is damaged"
    if isinstance(error, av.ExitError):
        return "no answer in time"
    return reason(error)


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


def decode(packet: Any, on_damage: Callable[[], None]) -> list[Any]:
    """The packet's frames. A damaged packet costs only its own."""
    try:
        frames: list[Any] = packet.decode()
    except av.EOFError:
        return []
    except av.FFmpegError:
        on_damage()
        # An empty packet drains the decoder, which may hold good frames behind the bad one.
        return [] if packet.size else decode(packet, on_damage)
    if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
        on_damage()
    return frames


def deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One progressive frame for each frame."""
    graph, shape = None, None
    for frame in frames:
        if graph is not None and shape != (frame.width, frame.height, frame.format.name):
            yield from _filtered(graph, None)
            graph = None
        if graph is None and frame.interlaced_frame:
            graph, shape = _deinterlacer(frame), (frame.width, frame.height, frame.format.name)
        yield from [frame] if graph is None else _filtered(graph, frame)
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


class ImageMaker:
    """Converts one stream's frames; it keeps the scaler, which is slow to set up."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if not 0.2 <= self._pixel_aspect <= 5:  # No real format; a damaged header.
            self._pixel_aspect = 1.0
        self._scaler = av.video.reformatter.VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Image:
        if wide_color.is_wide(frame.color_trc, frame.color_primaries):
            image = wide_color.frame_to_srgb(frame, self._scaler)
        else:
            converted = self._scaler.reformat(frame, format="bgr24", threads=1)
            image = np.ascontiguousarray(converted.to_ndarray(), np.uint8)
        width = max(1, round(frame.width * self._pixel_aspect))
        if width != frame.width:
            image = np.asarray(cv2.resize(image, (width, frame.height)))
        return _upright(image, frame)


def _upright(image: Image, frame: av.VideoFrame) -> Image:
    """Apply the display matrix, which may mirror as well as turn."""
    # Not `frame.side_data`: that ties the frame into a cycle, which holds on to its pixels.
    stated = av.sidedata.sidedata.SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore
    if stated is None:
        return image
    matrix = np.frombuffer(bytes(stated), np.int32)
    a, b, c, d = (int(value) for value in matrix[[0, 1, 3, 4]])
    if abs(b) > abs(a):
        image, a, d = np.asarray(cv2.transpose(image)), c, b
    if a < 0 or d < 0:
        image = np.asarray(cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0)))
    return image


def _av_major() -> int:
    return int(av.__version__.split(".")[0])

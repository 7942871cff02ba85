"""Animated GIFs, written frame by frame."""

from contextlib import suppress
from fractions import Fraction
from typing import Any, Self

import numpy as np

from livecam.color.apply import Labels
from livecam.ffmpeg import av
from livecam.images import Colors, Size
from livecam.sinks.target import Target

TICKS = 100
SHORTEST_FRAME = 2
"""In ticks. Browsers slow down anything shorter to ten."""


class GifWriter:
    def __init__(self, target: Target, size: Size, palette: Colors, repeats: int | None) -> None:
        """`repeats` of None is for ever."""
        loop = 0 if repeats is None else min(repeats, 0xFFFF) or -1
        self._container = av.open(f"file:{target.draft}", "w", "gif", {"loop": str(loop)})
        self._stream: Any = self._container.add_stream("gif", TICKS)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "pal8"
        self._stream.time_base = codec.time_base = Fraction(1, TICKS)
        # As ARGB. The encoder takes a spare, clear entry for pixels that have not changed.
        self._palette = np.zeros((256, 4), np.uint8)
        self._palette[: len(palette)] = np.pad(palette, ((0, 0), (0, 1)), constant_values=255)[
            :, ::-1
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with suppress(*[av.FFmpegError] * bool(failure)):
            self._container.close()

    def write(self, labels: Labels, tick: int, duration: int) -> None:
        frame = av.VideoFrame.from_ndarray((labels, self._palette), format="pal8")
        frame.pts, frame.time_base = tick, Fraction(1, TICKS)
        for packet in self._stream.encode(frame):
            packet.duration = duration
            self._container.mux(packet)

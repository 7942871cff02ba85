"""A clip as an animated GIF, with one palette from start to end."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from livecam.color import palettes
from livecam.color.indexed import opaque
from livecam.color.kernels.apply import Labels, apply_palette
from livecam.color.palettes import mean_error
from livecam.color.pca import PcaCompressor
from livecam.color.stills import choose_palette
from livecam.files.targets import Target
from livecam.imaging.images import Colors, Image, Size, clip_size, letterboxed, size_of
from livecam.options import ConvertOptions, PaletteOptions
from livecam.runtime.workers import check_stop
from livecam.sources import open_source
from livecam.sources.ffmpeg import av
from livecam.sources.pictures import PictureReader, is_picture

_MOST_FRAMES = 256
# A pixel keeps its colour unless another is nearer by this part of the mean error. Noise then
# neither flickers nor fills the file.
HYSTERESIS_SHARE = 0.2
# The pattern's swing, in RMS errors: about the distance between neighbouring colours.
_PATTERN_SWING = 2.2

TICKS_PER_SECOND = 100
SHORTEST_FRAME_TICKS = 2
"""Browsers slow down anything shorter to ten."""


def save_gif(path: Path, options: ConvertOptions, target: Target) -> tuple[Colors, float]:
    """Reads the clip twice, so that memory does not grow with it. Returns palette and error."""
    pixels = _pixels_throughout(path, options)
    palette = choose_palette(pixels, options)
    expected = mean_error(pixels, apply_palette(pixels, palette)[0])
    strength = 0
    if options.dither:
        strength = min(round(_PATTERN_SWING * (expected / 3) ** 0.5), 250)
    frames = _frames(path, options)
    labels = None
    errors = 0.0
    count = 0
    first = next(frames)
    repeats = PictureReader(path).repeats if is_picture(path) else None
    with GifWriter(target, size_of(first[0]), palette, repeats) as writer:
        for original, image, tick, duration in chain([first], frames):
            image = with_pattern(image, strength) if strength else image
            quantized, labels = apply_palette(
                image, palette, labels, int(HYSTERESIS_SHARE * expected)
            )
            writer.write(labels, tick, duration)
            errors = errors + mean_error(original, quantized)
            count = count + 1
    return palette, errors / count


def _pixels_throughout(path: Path, options: ConvertOptions) -> Image:
    """A few from frames that lie evenly over the clip, however long it turns out to be."""
    samples = []
    every = 1
    for index, (_, image, _, _) in enumerate(_frames(path, options)):
        if index % every == 0:
            batch = palettes.sampled(image, PaletteOptions(seed=index), 4096)
            samples.append(batch.T.astype(np.uint8))
        if len(samples) > _MOST_FRAMES:
            samples = samples[::2]
            every = 2 * every
    return palettes.as_picture(np.concatenate(samples))


def _frames(path: Path, options: ConvertOptions) -> Iterator[tuple[Image, Image, int, int]]:
    """Each image before and after PCA, with its time and its duration in ticks."""
    due = 0.0
    size = origin = None
    pca = None if options.pca is None else PcaCompressor(options.pca)
    held: tuple[Image, Image, int] | None = None
    with open_source(path, start=options.start, duration=options.duration) as source:
        for frame in source:
            check_stop()
            origin = frame.time if origin is None else origin
            time = frame.time - origin
            tick = round((frame.time - origin) * TICKS_PER_SECOND)
            if held and (time < due - 1e-3 or tick - held[2] < SHORTEST_FRAME_TICKS):
                continue
            if held:
                yield *held, tick - held[2]
            size = size or clip_size(size_of(frame.image), options.output_size)
            image = letterboxed(frame.image, size)
            due = max(due + 1 / options.fps, time)
            held = image, pca.compress(image) if pca else image, tick
    if held:
        end = round((time + frame.duration) * TICKS_PER_SECOND)
        yield *held, max(SHORTEST_FRAME_TICKS, end - held[2])


class GifWriter:
    def __init__(self, target: Target, size: Size, palette: Colors, repeats: int | None) -> None:
        """`repeats` of None is for ever."""
        loop = 0 if repeats is None else min(repeats, 0xFFFF) or -1
        self._container = av.open(f"file:{target.draft}", "w", "gif", {"loop": str(loop)})
        self._stream: Any = self._container.add_stream("gif", TICKS_PER_SECOND)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "pal8"
        self._stream.time_base = codec.time_base = Fraction(1, TICKS_PER_SECOND)
        # As ARGB. The encoder takes a spare, clear entry for pixels that have not changed.
        self._palette = np.zeros((256, 4), np.uint8)
        self._palette[: len(palette)] = opaque(palette)[:, ::-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._container.close()
        except av.FFmpegError:
            if failure is None:
                raise

    def write(self, labels: Labels, tick: int, duration: int) -> None:
        frame = av.VideoFrame.from_ndarray((labels, self._palette), format="pal8")
        frame.pts = tick
        frame.time_base = Fraction(1, TICKS_PER_SECOND)
        for packet in self._stream.encode(frame):
            packet.duration = duration
            self._container.mux(packet)


def with_pattern(image: Image, strength: int) -> Image:
    """Ordered dithering, before the palette is applied. In a clip it stands still."""
    return np.asarray(cv2.add(image, _pattern(*image.shape[:2], strength), dtype=cv2.CV_8U))


def _bayer() -> np.ndarray:
    matrix = np.zeros((1, 1))
    for _ in range(3):
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    return (matrix + 0.5) / matrix.size - 0.5


@lru_cache(2)
def _pattern(height: int, width: int, strength: int) -> np.ndarray:
    tile = np.rint(strength * _bayer()).astype(np.int8)
    return np.tile(tile[..., None], (height // 8 + 1, width // 8 + 1, 3))[:height, :width].copy()

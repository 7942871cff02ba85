"""A clip as an animated GIF or an MP4, with one palette from start to end."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from livecam.color import palettes
from livecam.color.choosing import choose_palette
from livecam.color.indexed import opaque
from livecam.color.kernels.apply import Labels, apply_palette
from livecam.color.palettes import Quantization, mean_error
from livecam.color.pca import PcaCompressor
from livecam.color.poster.palette import shown_colors, weighted_sample
from livecam.color.poster.smoothing import Smoother
from livecam.color.video.quantizer import VideoQuantizer
from livecam.files.targets import Target
from livecam.frame import Frame
from livecam.imaging.images import Colors, Image, Size, clip_size, hex_color, letterboxed, size_of
from livecam.options import POSTER_WORK_SIZE, ConvertOptions, PaletteOptions, Style
from livecam.runtime.jit import read_only
from livecam.runtime.workers import check_stop
from livecam.sinks.results import ClipWriter
from livecam.sources import open_source
from livecam.sources.ffmpeg import av
from livecam.sources.pictures import PictureReader, is_picture
from livecam.sources.source import Source

_MOST_FRAMES = 256
# A pixel keeps its colour unless another is nearer by this part of the mean error. Noise then
# neither flickers nor fills the file.
HYSTERESIS_SHARE = 0.2
# The pattern's swing, in RMS errors: about the distance between neighbouring colours.
_PATTERN_SWING = 2.2

TICKS_PER_SECOND = 100
SHORTEST_FRAME_TICKS = 2
"""Browsers slow down anything shorter to ten."""


def save_clip(path: Path, options: ConvertOptions, target: Target) -> tuple[Colors, float]:
    """Reads the clip twice, so that memory does not grow with it. Returns palette and error."""
    quantizer = _OnePalette(path, options)
    with open_source(path, start=options.start, duration=options.duration) as source:
        if target.path.suffix.lower() == ".gif":
            _write_gif(path, _at_gif_rate(source, options), quantizer, target)
        else:
            with ClipWriter(target, source=source, crf=options.crf) as writer:
                writer.recorder.is_flat = not options.dither
                for frame in _resized(source, options):
                    writer.write(quantizer.quantize(frame.image).image, frame)
    return quantizer.palette, statistics.fmean(quantizer.errors)


class _OnePalette:
    def __init__(self, path: Path, options: ConvertOptions) -> None:
        self.errors: list[float] = []
        self._pca = None if options.pca is None else PcaCompressor(options.pca)
        self._labels: Labels | None = None
        self._poster = None
        pixels = _pixels_throughout(path, options)
        self.palette = choose_palette(pixels, options)
        self._expected = mean_error(pixels, apply_palette(pixels, self.palette)[0])
        self._strength = 0
        if options.dither:
            self._strength = min(round(_PATTERN_SWING * (self._expected / 3) ** 0.5), 250)
        if options.style == Style.POSTER:
            if options.use_palette is None:
                shown = np.rint(shown_colors(self.palette, self._expected)).astype(np.uint8)
                # A palette has two colours, also where the clip has one.
                self.palette = np.unique(shown, axis=0)
                if len(self.palette) == 1:
                    self.palette = np.vstack([self.palette, self.palette ^ 128])
            codes = list(map(hex_color, self.palette))
            self._poster = VideoQuantizer(replace(options, use_palette=codes))

    def quantize(self, original: Image) -> Quantization:
        image = self._pca.compress(original) if self._pca else original
        if self._poster:
            result = self._poster.quantize(image)
        else:
            image = with_pattern(image, self._strength) if self._strength else image
            hysteresis = int(HYSTERESIS_SHARE * self._expected)
            quantized, self._labels = apply_palette(image, self.palette, self._labels, hysteresis)
            result = Quantization(quantized, self.palette, self._labels)
        self.errors.append(mean_error(original, result.image))
        return result


def _write_gif(
    path: Path, timed: Iterator[tuple[Image, int, int]], quantizer: _OnePalette, target: Target
) -> None:
    first = next(timed)
    repeats = PictureReader(path).repeats if is_picture(path) else None
    with GifWriter(target, size_of(first[0]), quantizer.palette, repeats) as writer:
        for image, tick, duration in chain([first], timed):
            writer.write(quantizer.quantize(image).labels, tick, duration)


def _pixels_throughout(path: Path, options: ConvertOptions) -> Image:
    """A few from frames that lie evenly over the clip, however long it turns out to be. For a
    poster they are in its colour space."""
    samples = []
    every = 1
    pca = None if options.pca is None else PcaCompressor(options.pca)
    smoother = Smoother(options.work_size or POSTER_WORK_SIZE)
    with open_source(path, start=options.start, duration=options.duration) as source:
        for index, (image, _, _) in enumerate(_at_gif_rate(source, options)):
            if index % every:
                continue
            image = read_only(pca.compress(image) if pca else image)
            if options.style == Style.POSTER:
                smoother.smoothed(image, (), is_cut=True)
                sample = weighted_sample(
                    smoother, np.empty((0, 3), np.uint8), 4096, np.random.default_rng(index)
                )
                samples.append(sample.reshape(-1, 3))
            else:
                batch = palettes.sampled(image, PaletteOptions(seed=index), 4096)
                samples.append(batch.T.astype(np.uint8))
            if len(samples) > _MOST_FRAMES:
                samples = samples[::2]
                every *= 2
    return palettes.as_picture(np.concatenate(samples))


def _resized(source: Source, options: ConvertOptions) -> Iterator[Frame]:
    size = None
    for frame in source:
        check_stop()
        size = size or clip_size(size_of(frame.image), options.output_size)
        yield replace(frame, image=letterboxed(frame.image, size))


def _at_gif_rate(source: Source, options: ConvertOptions) -> Iterator[tuple[Image, int, int]]:
    """Each image with its time and its duration in ticks."""
    due = 0.0
    origin = None
    held: tuple[Image, int] | None = None
    for frame in _resized(source, options):
        origin = frame.time if origin is None else origin
        time = frame.time - origin
        tick = round(time * TICKS_PER_SECOND)
        if held and (time < due - 1e-3 or tick - held[1] < SHORTEST_FRAME_TICKS):
            continue
        if held:
            yield *held, tick - held[1]
        due = max(due + 1 / options.fps, time)
        held = frame.image, tick
    if held:
        end = round((time + frame.duration) * TICKS_PER_SECOND)
        yield *held, max(SHORTEST_FRAME_TICKS, end - held[1])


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

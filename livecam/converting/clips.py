"""A clip as an animated GIF, with one palette from start to end."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from livecam.color import palettes
from livecam.color.apply import apply_palette
from livecam.color.choosing import choose_palette
from livecam.color.pca import PcaCompressor
from livecam.color.quantization import mean_error
from livecam.color.recipe import Recipe
from livecam.color.stills import with_pattern
from livecam.converting.orders import Order
from livecam.images import Colors, Image, letterboxed, size_of
from livecam.sinks import gif
from livecam.sinks.saving import Saving
from livecam.sinks.target import Target
from livecam.sources import open_source
from livecam.sources.pictures import PictureReader, is_picture
from livecam.workers import check_stop

_PIXELS_PER_FRAME, _MOST_FRAMES = 4096, 256
# A pixel keeps its colour unless another is nearer by this part of the mean error. Noise then
# neither flickers nor fills the file.
LOYALTY = 0.2
# The pattern's swing, in RMS errors: about the distance between neighbouring colours.
_PATTERN_STRENGTH = 2.2


def save_clip(order: Order, target: Target) -> tuple[Colors, float]:
    """Reads the clip twice, so that memory does not grow with it. Returns palette and error."""
    pixels = _pixels_throughout(order)
    palette = choose_palette(pixels, order.conversion)
    expected = mean_error(pixels, apply_palette(pixels, palette)[0])
    strength = min(round(_PATTERN_STRENGTH * (expected / 3) ** 0.5), 250) * order.conversion.dither
    frames, labels, errors, count = _frames(order), None, 0.0, 0
    first = next(frames)
    repeats = PictureReader(order.source).repeats if is_picture(order.source) else None
    with gif.GifWriter(target, size_of(first[0]), palette, repeats) as writer:
        for original, image, tick, duration in chain([first], frames):
            image = with_pattern(image, strength) if strength else image
            painted, labels = apply_palette(image, palette, labels, int(LOYALTY * expected))
            writer.write(labels, tick, duration)
            errors, count = errors + mean_error(original, painted), count + 1
    return palette, errors / count


def _pixels_throughout(order: Order) -> Image:
    """A few from frames that lie evenly over the clip, however long it turns out to be."""
    samples, every = [], 1
    for index, (_, image, _, _) in enumerate(_frames(order)):
        if index % every == 0:
            batch = palettes.sampled(image, Recipe(seed=index), _PIXELS_PER_FRAME)
            samples.append(batch.T.astype(np.uint8))
        if len(samples) > _MOST_FRAMES:
            samples, every = samples[::2], 2 * every
    return palettes.as_picture(np.concatenate(samples))


def _frames(order: Order) -> Iterator[tuple[Image, Image, int, int]]:
    """Each image before and after PCA, with its time and its duration in ticks."""
    how, due, size, origin = order.conversion, 0.0, None, None
    pca = None if how.pca is None else PcaCompressor(how.pca)
    held: tuple[Image, Image, int] | None = None
    with open_source(order.source, start=how.start, duration=how.duration) as source:
        for frame in source:
            check_stop()
            origin = frame.time if origin is None else origin
            time, tick = frame.time - origin, round((frame.time - origin) * gif.TICKS)
            if held and (time < due - 1e-3 or tick - held[2] < gif.SHORTEST_FRAME):
                continue
            if held:
                yield *held, tick - held[2]
            size = size or Saving(size=how.output_size).clip_size_for(size_of(frame.image))
            image, due = letterboxed(frame.image, size), max(due + 1 / how.fps, time)
            held = image, pca.compress(image) if pca else image, tick
    if held:
        end = round((time + frame.duration) * gif.TICKS)
        yield *held, max(gif.SHORTEST_FRAME, end - held[2])

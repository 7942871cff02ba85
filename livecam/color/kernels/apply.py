"""Applying a palette: every pixel gets exactly its nearest colour."""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import bands, blocks
from livecam.color.kernels.lookup import LookupTable, apply_by_lookup
from livecam.color.kernels.tiles import TILE_HEIGHT, TILE_WIDTH, apply_to_tiles
from livecam.imaging.images import Colors, Image
from livecam.runtime.jit import read_only
from livecam.runtime.threads import run_together, thread_count

Labels = NDArray[np.uint8]

# Waking a thread costs about as much as quantizing this many pixels to a few colours.
PIXELS_PER_THREAD = 700_000
_FARTHEST = 3 * 255**2
_NO_LABELS = np.empty((0, 0), np.uint8)
_lookup = LookupTable()


def apply_palette(
    image: Image,
    palette: Colors,
    previous: Labels | None = None,
    hysteresis: int = 0,
    shown: Colors | None = None,
) -> tuple[Image, Labels]:
    """The image in the palette's colours, and each pixel's index into the palette.

    A pixel keeps its `previous` label unless another colour is nearer by `hysteresis`, in squared
    distance. That keeps sensor noise from flipping pixels that lie between two colours.

    With `shown`, the image and the palette may be in any colour space, and the result has those
    colours in place of the palette's.
    """
    shown = palette if shown is None else shown
    assert 1 <= len(palette) <= 256
    height, width = image.shape[:2]
    if previous is None or previous.shape != (height, width) or hysteresis == 0:
        previous = _NO_LABELS
        hysteresis = 0
    if width < TILE_WIDTH or height < TILE_HEIGHT:
        padding = (0, max(0, TILE_HEIGHT - height)), (0, max(0, TILE_WIDTH - width))
        padded = np.pad(image, (*padding, (0, 0)), "edge")
        quantized, labels = apply_palette(
            padded, palette, np.pad(previous, padding), hysteresis, shown
        )
        return quantized[:height, :width].copy(), labels[:height, :width].copy()
    quantized = np.empty_like(image, order="C")
    labels = np.empty((height, width), np.uint8)
    inputs = (read_only(np.ascontiguousarray(array)) for array in (image, palette, shown, previous))
    arguments = *inputs, min(hysteresis, _FARTHEST + 1), bands.new_tally(), quantized, labels
    if len(palette) <= blocks.MOST_COLORS:
        run_together(_threads(labels.size), apply_to_tiles, *arguments)
    else:
        run_together(_threads(3 * labels.size), apply_by_lookup, *_lookup.of(palette), *arguments)
    return quantized, labels


def _threads(work_pixels: int) -> int:
    return min(thread_count(), 1 + work_pixels // PIXELS_PER_THREAD)

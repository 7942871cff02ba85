"""Applying a palette: every pixel gets exactly its nearest colour.

The nearest colour c to a pixel p has the highest score 2 p.c - c.c, a whole number that float32
holds exactly. The image is cut into tiles. Few colours can win anywhere within a tile's range of
values, so only those are scored, and the cost hardly grows with the size of the palette.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.color import lanes
from livecam.color.lanes import COLUMNS, ROWS
from livecam.images import Colors, Floats, Image
from livecam.jit import inlined, kernel, read_only
from livecam.threads import run_together, thread_count

Labels = NDArray[np.uint8]
Words = NDArray[np.int32]

TILE_WIDTH, TILE_HEIGHT = COLUMNS, 4 * ROWS
# Waking a thread costs about as much as painting this many pixels.
PIXELS_PER_THREAD = 250_000
_NEVER = np.float32(-1e9)
_NO_LABELS = np.empty((0, 0), np.uint8)


def apply_palette(
    image: Image, palette: Colors, previous: Labels | None = None, loyalty: int = 0
) -> tuple[Image, Labels]:
    """The image in the palette's colours, and each pixel's index into the palette.

    A pixel keeps its `previous` label unless another colour is nearer by `loyalty`, in squared
    distance. That keeps sensor noise from flipping pixels that lie between two colours.
    """
    assert 1 <= len(palette) <= 256
    height, width = image.shape[:2]
    if previous is None or previous.shape != (height, width) or loyalty == 0:
        previous, loyalty = _NO_LABELS, 0
    if width < TILE_WIDTH or height < TILE_HEIGHT:
        padding = (0, max(0, TILE_HEIGHT - height)), (0, max(0, TILE_WIDTH - width))
        padded = np.pad(image, (*padding, (0, 0)), "edge")
        painted, labels = apply_palette(padded, palette, np.pad(previous, padding), loyalty)
        return painted[:height, :width].copy(), labels[:height, :width].copy()
    painted, labels = np.empty_like(image, order="C"), np.empty((height, width), np.uint8)
    threads = min(thread_count(), 1 + height * width // PIXELS_PER_THREAD)
    inputs = (read_only(np.ascontiguousarray(array)) for array in (image, palette, previous))
    run_together(threads, _paint_bands, *inputs, loyalty, np.zeros(1, np.int64), painted, labels)
    return painted, labels


@kernel
def _score_table(palette: Colors) -> tuple[Floats, Words]:
    """Rows of blue, green and red factors and of offsets, padded to whole vectors; and words."""
    table = np.zeros((4, -(-len(palette) // COLUMNS) * COLUMNS), np.float32)
    words = np.empty(len(palette), np.int32)
    for label in range(len(palette), table.shape[1]):
        table[3, label] = _NEVER
    for label in range(len(palette)):
        blue, green, red = (
            np.int64(palette[label, 0]),
            np.int64(palette[label, 1]),
            np.int64(palette[label, 2]),
        )
        table[0, label], table[1, label], table[2, label] = 2 * blue, 2 * green, 2 * red
        table[3, label] = -(blue * blue + green * green + red * red)
        words[label] = blue | green << 8 | red << 16 | label << 24
    return table, words


@inlined
def _tile_range(image: Image, corner: int, width: int) -> tuple[int, int]:
    """The lowest and the highest value of each channel, as two words."""
    low = high = lanes.load_pixels(image, 3 * corner, 3 * width)
    for row in range(ROWS, TILE_HEIGHT, ROWS):
        pixels = lanes.load_pixels(image, 3 * (corner + row * width), 3 * width)
        low, high = lanes.channel_minima(low, pixels), lanes.channel_maxima(high, pixels)
    return lanes.lowest_channels(low), lanes.highest_channels(high)


@inlined
def _favourite(table: Floats, low: int, high: int) -> int:
    """The colour nearest to the middle of a range."""
    padded, best, favourite = table.shape[1], _NEVER, 0
    for first in range(0, padded, COLUMNS):
        scores = lanes.load_floats(table, 3 * padded + first)
        for axis in range(3):
            middle = np.float32(((low >> 8 * axis & 255) + (high >> 8 * axis & 255)) >> 1)
            factors = lanes.load_floats(table, axis * padded + first)
            scores = lanes.multiply_add(factors, middle, scores)
        score = lanes.largest(scores)
        label = first + lanes.lowest_bit(lanes.bits_at_least(scores, score))
        favourite = label if score > best else favourite
        best = max(best, score)
    return favourite


@inlined
def _find_rivals(table: Floats, low: int, high: int, loyalty: int, rivals_out: Labels) -> int:
    """List the colours that match the favourite somewhere in a range, and return their number.

    The difference of two scores is linear, so it peaks at a corner of the range.
    """
    padded, favourite, count = table.shape[1], _favourite(table, low, high), 0
    for first in range(0, padded, COLUMNS):
        lead = lanes.load_floats(table, 3 * padded + first)
        for axis in range(3):
            factors = lanes.load_floats(table, axis * padded + first)
            gap = lanes.multiply_add(factors, np.float32(1), -table[axis, favourite])
            at_low = lanes.multiply_add(gap, np.float32(low >> 8 * axis & 255), lead)
            at_high = lanes.multiply_add(gap, np.float32(high >> 8 * axis & 255), lead)
            lead = lanes.maximum(at_low, at_high)
        bits = lanes.bits_at_least(lead, table[3, favourite] - np.float32(loyalty))
        while bits:
            rivals_out[count] = first + lanes.lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@inlined
def _winners(
    pixels: Any, before: Any, loyalty: int, table: Floats, words: Words, rivals: Labels, count: int
) -> Any:
    """The word of the best rival for each pixel of a block."""
    blue, green, red = lanes.channel(pixels, 0), lanes.channel(pixels, 1), lanes.channel(pixels, 2)
    best, winners = lanes.block_of(_NEVER), pixels
    for rival in range(count):
        label = rivals[np.uint64(rival)]
        offset = table[3, label]
        score = lanes.block_of(offset)
        if loyalty:
            score = lanes.if_equal(before, np.int32(label), offset + np.float32(loyalty), offset)
        score = lanes.multiply_add(blue, table[0, label], score)
        score = lanes.multiply_add(green, table[1, label], score)
        score = lanes.multiply_add(red, table[2, label], score)
        winners = lanes.if_greater(score, best, words[label], winners)
        best = lanes.maximum(score, best)
    return winners


@kernel
def _paint_bands(
    image: Image,
    palette: Colors,
    previous: Labels,
    loyalty: int,
    next_band: NDArray[np.int64],
    image_out: Image,
    labels_out: Labels,
) -> None:
    """The last tile of a row or column overlaps its neighbour, and repaints it the same."""
    height, width = labels_out.shape
    table, words = _score_table(palette)
    rivals = np.empty(len(palette), np.uint8)
    while True:
        top = TILE_HEIGHT * lanes.claim_next(next_band)
        if top >= height:
            return
        for left in range(0, width, TILE_WIDTH):
            corner = min(top, height - TILE_HEIGHT) * width + min(left, width - TILE_WIDTH)
            low, high = _tile_range(image, corner, width)
            count = _find_rivals(table, low, high, loyalty, rivals)
            for row in range(0, TILE_HEIGHT, ROWS):
                at = corner + row * width
                winners = lanes.block_of(words[rivals[0]])
                if count > 1:
                    pixels = lanes.load_pixels(image, 3 * at, 3 * width)
                    before = lanes.load_labels(previous, at, width) if loyalty else pixels
                    winners = _winners(pixels, before, loyalty, table, words, rivals, count)
                lanes.store_pixels(image_out, 3 * at, 3 * width, winners)
                lanes.store_labels(labels_out, at, width, winners)

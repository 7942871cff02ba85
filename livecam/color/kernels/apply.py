"""Applying a palette: every pixel gets exactly its nearest colour.

The nearest colour c to a pixel p has the highest score 2 p.c - c.c, a whole number. The image
is cut into tiles. Few colours can win anywhere within a tile's range of values, so only those are
scored, and the cost grows far more slowly than the size of the palette.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import simd
from livecam.color.kernels.simd import COLUMNS, ROWS
from livecam.imaging.images import Colors, Floats, Image
from livecam.runtime.jit import inlined, kernel, read_only
from livecam.runtime.threads import run_together, thread_count

Labels = NDArray[np.uint8]
Words = NDArray[np.int32]

TILE_WIDTH, TILE_HEIGHT = COLUMNS, 4 * ROWS
# Waking a thread costs about as much as quantizing this many pixels. Each 16 colours add as much
# again to the cost of a pixel.
PIXELS_PER_THREAD = 1_400_000
_NEVER = np.float32(-1e9)
_NO_LABELS = np.empty((0, 0), np.uint8)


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
    work = height * width * (16 + len(palette)) // 16
    threads = min(thread_count(), 1 + work // PIXELS_PER_THREAD)
    inputs = (read_only(np.ascontiguousarray(array)) for array in (image, palette, shown, previous))
    run_together(
        threads, _apply_to_bands, *inputs, hysteresis, np.zeros(1, np.int64), quantized, labels
    )
    return quantized, labels


@kernel
def _score_table(palette: Colors, shown: Colors) -> tuple[Floats, Words]:
    """Rows of blue, green and red factors and of offsets, padded to whole vectors. Then for each
    colour the same in integers, blue and red in one, and its word."""
    table = np.zeros((4, -(-len(palette) // COLUMNS) * COLUMNS), np.float32)
    entries = np.empty((len(palette), 4), np.int32)
    for label in range(len(palette), table.shape[1]):
        table[3, label] = _NEVER
    for label in range(len(palette)):
        blue, green = np.int64(palette[label, 0]), np.int64(palette[label, 1])
        red = np.int64(palette[label, 2])
        offset = -(blue * blue + green * green + red * red)
        table[0, label], table[1, label], table[2, label] = 2 * blue, 2 * green, 2 * red
        table[3, label] = offset
        entries[label, 2] = COLUMNS * offset
        entries[label, 0], entries[label, 1] = 2 * COLUMNS * (blue | red << 16), 2 * COLUMNS * green
        word = np.int64(label) << 24
        for axis in range(3):
            word |= np.int64(shown[label, axis]) << 8 * axis
        entries[label, 3] = word
    return table, entries


@inlined
def _tile_range(image: Image, corner: int, width: int) -> tuple[int, int]:
    """The lowest and the highest value of each channel, as two words."""
    low = high = simd.load_pixels(image, 3 * corner, 3 * width)
    for row in range(ROWS, TILE_HEIGHT, ROWS):
        pixels = simd.load_pixels(image, 3 * (corner + row * width), 3 * width)
        low, high = simd.channel_minima(low, pixels), simd.channel_maxima(high, pixels)
    return simd.lowest_channels(low), simd.highest_channels(high)


@inlined
def _likeliest(table: Floats, low: int, high: int) -> int:
    """The colour nearest to the middle of a range."""
    padded = table.shape[1]
    best = _NEVER
    likeliest = 0
    for first in range(0, padded, COLUMNS):
        scores = simd.load_floats(table, 3 * padded + first)
        for axis in range(3):
            middle = np.float32(((low >> 8 * axis & 255) + (high >> 8 * axis & 255)) >> 1)
            factors = simd.load_floats(table, axis * padded + first)
            scores = simd.multiply_add(factors, middle, scores)
        score = simd.largest(scores)
        label = first + simd.lowest_bit(simd.bits_at_least(scores, score))
        likeliest = label if score > best else likeliest
        best = max(best, score)
    return likeliest


@inlined
def _find_candidates(
    table: Floats, entries: Words, tile: NDArray[np.int64], hysteresis: int, candidates_out: Words
) -> int:
    """List the words of the colours that match the likeliest somewhere in a range; count them.

    The difference of two scores is linear, so it peaks at a corner of the range.
    """
    padded = table.shape[1]
    low = tile[0]
    high = tile[1]
    likeliest = tile[2]
    count = 0
    for first in range(0, padded, COLUMNS):
        lead = simd.load_floats(table, 3 * padded + first)
        for axis in range(3):
            factors = simd.load_floats(table, axis * padded + first)
            gap = simd.multiply_add(factors, np.float32(1), -table[axis, likeliest])
            at_low = simd.multiply_add(gap, np.float32(low >> 8 * axis & 255), lead)
            at_high = simd.multiply_add(gap, np.float32(high >> 8 * axis & 255), lead)
            lead = simd.maximum(at_low, at_high)
        bits = simd.bits_at_least(lead, table[3, likeliest] - np.float32(hysteresis))
        while bits:
            candidates_out[count] = entries[np.uint64(first + simd.lowest_bit(bits)), 3]
            count += 1
            bits &= bits - 1
    return count


@inlined
def _winners(
    pixels: Any, before: Any, hysteresis: int, entries: Words, candidates: Words, count: int
) -> Any:
    """The word of the best candidate for each pixel of a block.

    A score's low bits count its place down, so the highest names the first of the best.
    """
    blue_red, green = simd.masked(pixels, 0, 0xFF00FF), simd.masked(pixels, 8, 0xFF)
    top = winners = lowest = simd.block_of(np.int32(-(1 << 30)))
    for first in range(0, count, COLUMNS):
        best = lowest
        for place in range(first, min(count, first + COLUMNS)):
            label = np.uint32(candidates[np.uint64(place)]) >> np.uint32(24)
            offset = np.int32(entries[label, 2] + first + COLUMNS - 1 - place)
            score = simd.block_of(offset)
            if hysteresis:
                score = simd.if_equal(
                    before, np.int32(label), np.int32(offset + COLUMNS * hysteresis), offset
                )
            score = simd.pair_products(blue_red, entries[label, 0], score)
            best = simd.maximum(best, simd.pair_products(green, entries[label, 1], score))
        chosen = simd.look_up_backwards(candidates, first, best)
        if count <= COLUMNS:
            return chosen
        winners = simd.if_greater(best, top, chosen, winners)
        top = simd.maximum(simd.with_bits(best, np.int32(COLUMNS - 1)), top)
    return winners


@kernel
def _apply_to_bands(
    image: Image,
    palette: Colors,
    shown: Colors,
    previous: Labels,
    hysteresis: int,
    next_band: NDArray[np.int64],
    image_out: Image,
    labels_out: Labels,
) -> None:
    """The last tile of a row or column overlaps its neighbour, with the same result."""
    height, width = labels_out.shape
    table, entries = _score_table(palette, shown)
    tiles = -(-width // TILE_WIDTH)
    ranges = np.empty((tiles, 3), np.int64)
    counts = np.empty(tiles, np.int64)
    candidates = np.zeros((tiles, table.shape[1]), np.int32)
    coming = TILE_HEIGHT * simd.claim_next(next_band)
    while coming < height:
        top = coming
        coming = TILE_HEIGHT * simd.claim_next(next_band)
        ahead = 3 * coming * width
        start = min(top, height - TILE_HEIGHT) * width
        last = width - TILE_WIDTH
        # Stage by stage over the band: within a tile, each would wait for the one before.
        for tile in range(tiles):
            low, high = _tile_range(image, start + min(tile * TILE_WIDTH, last), width)
            ranges[tile, 0], ranges[tile, 1] = low, high
        for tile in range(tiles):
            ranges[tile, 2] = _likeliest(table, ranges[tile, 0], ranges[tile, 1])
        for tile in range(tiles):
            counts[tile] = _find_candidates(
                table, entries, ranges[tile], hysteresis, candidates[tile]
            )
        for tile in range(tiles):
            own, count = candidates[tile], counts[tile]
            for row in range(0, TILE_HEIGHT, ROWS):
                at = start + min(tile * TILE_WIDTH, last) + row * width
                winners = simd.block_of(own[0])
                ahead = simd.prefetch_block(image, ahead)
                if count > 1:
                    pixels = simd.load_pixels(image, 3 * at, 3 * width)
                    before = simd.load_labels(previous, at, width) if hysteresis else pixels
                    winners = _winners(pixels, before, hysteresis, entries, own, count)
                simd.store_pixels(image_out, 3 * at, 3 * width, winners)
                simd.store_labels(labels_out, at, width, winners)

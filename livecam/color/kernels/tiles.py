"""Applying a small palette. In each tile of the image, every pixel is compared with those few
colours that can be the nearest within the tile's range of values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import bands, blocks, simd
from livecam.color.kernels.candidates import Corner, cost_table, find_candidates
from livecam.imaging.images import Colors, Floats, Image
from livecam.runtime.jit import inlined, kernel

Bytes = NDArray[np.uint8]
Words = NDArray[np.int32]

TILE_WIDTH, TILE_HEIGHT = blocks.PIXELS, 8

_load_16, _load_32 = simd.loader(16), simd.loader(32)


@inlined
def _whole_costs(table: Floats, count: int, hysteresis: int) -> Words:
    """For each colour: its two factors for `blocks.dot`, the offset that makes 256 x cost + label
    of that, and the offset for a pixel that had this colour before."""
    entries = np.zeros((blocks.MOST_COLORS, 4), np.int32)
    for label in range(count):
        blue, green, red = int(table[0, label]), int(table[1, label]), int(table[2, label])
        entries[label, 0] = blue & 0xFFFF | red << 16
        entries[label, 1] = green & 0xFFFF
        entries[label, 2] = 256 * (int(table[3, label]) + 128 * (blue + green + red)) + label
        entries[label, 3] = entries[label, 2] - 256 * hysteresis
    return entries


@inlined
def _column_ranges(image: Image, start: int, low_out: Bytes, high_out: Bytes) -> None:
    """The lowest and the highest value in each column of a band of tiles."""
    stride = 3 * image.shape[1]
    for first in range(0, stride, 32):
        column = min(first, stride - 32)
        low = high = _load_32(image, start + column)
        for row in range(1, TILE_HEIGHT):
            levels = _load_32(image, start + row * stride + column)
            low, high = simd.minimum(low, levels), simd.maximum(high, levels)
        simd.store(low_out, column, low)
        simd.store(high_out, column, high)


@inlined
def _tile_range(lows: Bytes, highs: Bytes, at: int) -> tuple[Corner, Corner]:
    low, high = _load_16(lows, at), _load_16(highs, at)
    for step in range(12, 3 * TILE_WIDTH, 12):  # Four pixels at a time.
        low = simd.minimum(low, _load_16(lows, at + step))
        high = simd.maximum(high, _load_16(highs, at + step))
    return blocks.lowest_of_four(low), blocks.highest_of_four(high)


@inlined
def _nearest(pixels: Any, before: Any, entries: Words, candidates: Bytes, count: int) -> Any:
    """The labels of a block. Those `before`, if there are any, have the lower of two offsets."""
    best = simd.full_like(_load_32(entries, 0), np.int32(2**31 - 1))
    for place in range(count):
        label = candidates[np.uint64(place)]
        offset = simd.full_like(best, entries[label, 2])
        if before is not None:
            offset = simd.where(before == np.int32(label), entries[label, 3], offset)
        best = simd.minimum(best, blocks.dot(pixels, entries[label, 0], entries[label, 1]) + offset)
    return blocks.low_bytes(best)


@kernel
def apply_to_tiles(
    image: Image,
    palette: Colors,
    shown: Colors,
    previous: Bytes,
    hysteresis: int,
    tally: bands.Tally,
    image_out: Image,
    labels_out: Bytes,
) -> None:
    """The last tile of a row or column overlaps its neighbour, with the same result."""
    height, width = labels_out.shape
    table = cost_table(palette)
    entries = _whole_costs(table, len(palette), hysteresis)
    planes = np.zeros((3, blocks.MOST_COLORS), np.uint8)
    for label in range(len(palette)):
        for axis in range(3):
            planes[axis, label] = shown[label, axis]
    blue, green, red = _load_16(planes, 0), _load_16(planes, 16), _load_16(planes, 32)
    tiles = -(-width // TILE_WIDTH)
    last = width - TILE_WIDTH
    lows, highs = np.zeros(3 * width + 4, np.uint8), np.zeros(3 * width + 4, np.uint8)
    counts = np.empty(tiles, np.int64)
    candidates = np.empty((tiles, blocks.MOST_COLORS), np.uint8)
    end, band_count = bands.join(tally), -(-height // TILE_HEIGHT)
    coming = TILE_HEIGHT * bands.take(tally, end, band_count)
    while coming < height:
        start = min(coming, height - TILE_HEIGHT) * width
        coming = TILE_HEIGHT * bands.take(tally, end, band_count)
        ahead = 3 * coming * width
        _column_ranges(image, 3 * start, lows, highs)
        # Stage by stage over the band: within a tile, each would wait for the one before.
        for tile in range(tiles):
            low, high = _tile_range(lows, highs, 3 * min(tile * TILE_WIDTH, last))
            counts[tile] = find_candidates(table, low, high, hysteresis, candidates[tile])
        for tile in range(tiles):
            own, count = candidates[tile], counts[tile]
            for row in range(TILE_HEIGHT):
                at = start + min(tile * TILE_WIDTH, last) + row * width
                simd.prefetch(image, ahead)
                simd.prefetch(image, ahead + 48)
                ahead += 3 * TILE_WIDTH
                labels = simd.full_like(_load_32(image, 0), own[0])
                if count > 1:
                    pixels = blocks.load_pixels(image, 3 * at)
                    if hysteresis:
                        before = blocks.load_labels(previous, at)
                        labels = _nearest(pixels, before, entries, own, count)
                    else:
                        labels = _nearest(pixels, None, entries, own, count)
                simd.store(labels_out, at, labels)
                blocks.store_colors(image_out, 3 * at, labels, blue, green, red)

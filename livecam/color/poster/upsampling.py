"""The last step of smoothing: from the lines that were fitted on cells to every pixel."""

from typing import Any

import numpy as np

from livecam.color.kernels import bands, blocks, simd
from livecam.imaging.images import Floats, Image
from livecam.runtime.jit import inlined, kernel, read_only
from livecam.runtime.threads import run_together, thread_count

_PIXELS_PER_THREAD = 600_000
_BAND_CELLS = 16
_load_eight, _load_block = simd.loader(8), simd.loader(blocks.PIXELS)


def upsample(
    image: Image, lines: Floats, cell: int, to_lightness: Floats, image_out: Image
) -> None:
    """Put each pixel's lightness through the lines of the four nearest cells.

    `lines` has, for each cell, three slopes and then three intercepts.
    """
    height, width = image.shape[:2]
    if width < blocks.PIXELS:
        padded = np.pad(image, ((0, 0), (0, blocks.PIXELS - width), (0, 0)))
        result = np.empty_like(padded)
        upsample(padded, lines, cell, to_lightness, result)
        image_out[:] = result[:, :width]
        return
    threads = min(thread_count(), 1 + height * width // _PIXELS_PER_THREAD)
    arguments = read_only(image), lines, cell, to_lightness, bands.new_tally(), image_out
    run_together(threads, _upsample_bands, *arguments)


@inlined
def _widen(lines: Floats, row: int, cell: int, ramp: Floats, wide_out: Floats) -> None:
    """One row of cells, interpolated to every pixel. Pixel 0 lands at `cell - cell // 2`."""
    rows, columns = lines.shape[1:]
    for plane in range(6):
        values = lines[plane, min(max(row, 0), rows - 1)]
        for part in range((cell - 1) // 8 * 8, -1, -8):
            shares, left = _load_eight(ramp, part), values[0]
            at = plane * wide_out.shape[1] + part
            for column in range(columns):  # The next cell overwrites the surplus.
                simd.store(wide_out, at + column * cell, shares * (values[column] - left) + left)
                left = values[column]
            simd.store(wide_out, at + columns * cell, simd.full_like(shares, left))


@kernel
def _upsample_bands(
    image: Image,
    lines: Floats,
    cell: int,
    to_lightness: Floats,
    tally: bands.Tally,
    image_out: Image,
) -> None:
    height, width = image.shape[:2]
    ramp = ((np.arange(cell + 8) + (0.0 if cell % 2 else 0.5)) / cell).astype(np.float32)
    shift = cell - cell // 2
    stride = (lines.shape[2] + 1) * cell + blocks.PIXELS
    upper, lower = np.zeros((6, stride), np.float32), np.zeros((6, stride), np.float32)
    of_blue, of_green, of_red = to_lightness
    end, band_count = bands.join(tally), lines.shape[1] // _BAND_CELLS + 1
    first = _BAND_CELLS * bands.take(tally, end, band_count)
    while first <= lines.shape[1]:
        _widen(lines, first - 1, cell, ramp, lower)
        for row in range(first, min(first + _BAND_CELLS, lines.shape[1] + 1)):
            upper, lower = lower, upper
            _widen(lines, row, cell, ramp, lower)
            top = row * cell - shift
            # Down each block's rows, while its lines are in the nearest cache.
            for left in range(0, width, blocks.PIXELS):
                x = min(left, width - blocks.PIXELS)
                for y in range(max(top, 0), min(top + cell, height)):
                    pixels = blocks.load_words(image, 3 * (y * width + x))
                    lightness = simd.floats(pixels & 255) * of_blue
                    lightness = lightness + simd.floats(pixels >> 8 & 255) * of_green
                    lightness = lightness + simd.floats(pixels >> 16) * of_red
                    at, down = shift + x, ramp[np.uint64(y - top)]
                    first_axis = _level(lightness, upper, lower, at, down)
                    second_axis = _level(lightness, upper, lower, at + stride, down)
                    third_axis = _level(lightness, upper, lower, at + 2 * stride, down)
                    words = first_axis | second_axis << 8 | third_axis << 16
                    blocks.store_words(image_out, 3 * (y * width + x), words)
        first = _BAND_CELLS * bands.take(tally, end, band_count)


@inlined
def _level(lightness: Any, upper: Floats, lower: Floats, at: int, down: float) -> Any:
    intercepts = at + 3 * upper.shape[1]
    above = _load_block(upper, at) * lightness + _load_block(upper, intercepts)
    below = _load_block(lower, at) * lightness + _load_block(lower, intercepts)
    level = simd.truncated((below - above) * down + above + np.float32(0.5))
    return simd.minimum(simd.maximum(level, 0), 255)

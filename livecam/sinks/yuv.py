"""From BGR to what the encoder takes: BT.709 in the limited range, with chroma at half size."""

from typing import Any

import numpy as np

from livecam.color.kernels import blocks, simd
from livecam.imaging.images import Image
from livecam.runtime.jit import inlined, kernel, read_only

# Blue, green and red, in 65536ths.
_LUMA, _CB, _CR = (4064, 40254, 11966), (28784, -22188, -6596), (-2639, -26145, 28784)


def to_yuv420(image: Image) -> Image:
    """The three planes, one under another. Odd sizes are padded by a pixel."""
    height, width = (side + side % 2 for side in image.shape[:2])
    padding = height - image.shape[0], max(width, blocks.PIXELS) - image.shape[1]
    if any(padding):
        image = np.pad(image, ((0, padding[0]), (0, padding[1]), (0, 0)), "edge")
    planes = _convert(read_only(np.ascontiguousarray(image)))
    if width < blocks.PIXELS:
        luma, chroma = planes[:height], planes[height:].reshape(height, -1)
        planes = np.append(luma[:, :width], chroma[:, : width // 2]).reshape(-1, width)
    return planes


@inlined
def _weighted(weights: tuple[int, int, int], blue_red: Any, green: Any) -> Any:
    return (blue_red & 0xFFFF) * weights[0] + green * weights[1] + (blue_red >> 16) * weights[2]


@inlined
def _luma_row(image: Image, at: int, planes_out: Image) -> tuple[Any, Any]:
    """Stores a block's luma. Returns its blue and red, in the halves of a word, and its green."""
    pixels = blocks.load_words(image, 3 * at)
    blue_red, green = pixels & 0xFF00FF, pixels >> 8 & 255
    simd.store(planes_out, at, (_weighted(_LUMA, blue_red, green) + (33 << 15)) >> 16)
    return blue_red, green


@kernel
def _convert(image: Image) -> Image:
    height, width = image.shape[:2]
    planes = np.empty((height * 3 // 2, width), np.uint8)
    for y in range(0, height, 2):
        for left in range(0, width, blocks.PIXELS):
            x = min(left, width - blocks.PIXELS)
            upper = _luma_row(image, y * width + x, planes)
            lower = _luma_row(image, (y + 1) * width + x, planes)
            blue_red, green = (
                simd.pair_sums(upper[0] + lower[0]),
                simd.pair_sums(upper[1] + lower[1]),
            )
            cb = height * width + y * width // 4 + x // 2
            cr = cb + height * width // 4
            simd.store(planes, cb, (_weighted(_CB, blue_red, green) + (257 << 17)) >> 18)
            simd.store(planes, cr, (_weighted(_CR, blue_red, green) + (257 << 17)) >> 18)
    return planes

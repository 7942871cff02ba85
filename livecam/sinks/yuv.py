"""BGR to BT.709 limited-range 4:2:0, several times as fast as FFmpeg's scaler does it."""

import numpy as np

from livecam.images import Image
from livecam.jit import kernel, read_only

# Blue, green and red, in 65536ths.
_LUMA, _CB, _CR = (4064, 40254, 11966), (28784, -22188, -6596), (-2639, -26145, 28784)


def to_yuv420(image: Image) -> Image:
    """The three planes, one under another. Odd sizes are padded by a pixel."""
    height, width = image.shape[:2]
    if height % 2 or width % 2:
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    return _convert(read_only(np.ascontiguousarray(image)))


@kernel
def _weighted(weights: tuple[int, int, int], blue: int, green: int, red: int) -> np.int32:
    return np.int32(weights[0] * blue + weights[1] * green + weights[2] * red)


@kernel
def _convert(image: Image) -> Image:
    height, width = image.shape[:2]
    planes, rows = np.empty(height * width * 3 // 2, np.uint8), image.reshape(height, -1)
    half, sums = width // 2, np.empty((3, width), np.uint16)
    for y in range(height):
        row, luma, kept = rows[y], planes[y * width :], np.uint16(y & 1)
        for x in range(width):
            blue, green, red = row[3 * x], row[3 * x + 1], row[3 * x + 2]
            luma[x] = np.int32(_weighted(_LUMA, blue, green, red) + (33 << 15)) >> 16
            sums[0, x] = kept * sums[0, x] + blue
            sums[1, x] = kept * sums[1, x] + green
            sums[2, x] = kept * sums[2, x] + red
        cb = planes[height * width + y // 2 * half :]
        cr = cb[height // 2 * half :]
        for x in range(half if kept else 0):
            blue, green = sums[0, 2 * x] + sums[0, 2 * x + 1], sums[1, 2 * x] + sums[1, 2 * x + 1]
            red = sums[2, 2 * x] + sums[2, 2 * x + 1]
            cb[x] = np.int32(_weighted(_CB, blue, green, red) + (257 << 17)) >> 18
            cr[x] = np.int32(_weighted(_CR, blue, green, red) + (257 << 17)) >> 18
    return planes.reshape(-1, width)

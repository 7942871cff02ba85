"""HDR and wide-gamut colour to sRGB, by ITU-R BT.2100 and BT.2408.

FFmpeg's own conversion takes seconds to set up and 50 ms a frame.
"""

from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Floats, Image
from livecam.runtime.jit import kernel, read_only
from livecam.sources.ffmpeg import av

# Code points of ITU-T H.273.
PQ, HLG = 16, 18
BT2020 = 9
DISPLAY_P3 = 12
_FULL_RANGE = 2
_LUMA_RED_BLUE = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
# Linear RGB to linear sRGB.
_TO_SRGB = {
    BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DISPLAY_P3: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
REFERENCE_WHITE_NITS, HLG_PEAK_NITS = 203, 1000
# Light up to this part of reference white is kept as it is; the rest is rolled off.
KNEE_SHARE = 0.65
_TABLE_STEPS = 4095

Plane = NDArray[np.uint16]


def is_wide(transfer: int, primaries: int) -> bool:
    return transfer in (PQ, HLG) or primaries in _TO_SRGB


def frame_to_srgb(frame: av.VideoFrame, scaler: av.video.reformatter.VideoReformatter) -> Image:
    transfer, primaries = int(frame.color_trc), int(frame.color_primaries)
    if frame.format.is_rgb:
        return picture_to_srgb(np.asarray(frame.to_ndarray(format="bgr24")), transfer, primaries)
    frame = scaler.reformat(frame, format="yuv420p10le")
    luma, blue, red = (
        read_only(np.frombuffer(cast(bytes, plane), np.uint16).reshape(plane.height, -1))
        for plane in frame.planes
    )
    matrix = _ycbcr_matrix(int(frame.colorspace), frame.color_range == _FULL_RANGE)
    image = np.empty((frame.height, frame.width, 3), np.uint8)
    _convert(luma, blue, red, 1, matrix, *_tables(transfer, primaries), image)
    return image


def picture_to_srgb(signal: Image, transfer: int, primaries: int) -> Image:
    """The same for a picture whose decoder has already made BGR of it."""
    blue, green, red = (read_only(signal[..., axis].astype(np.uint16)) for axis in range(3))
    matrix = (_TABLE_STEPS / 255 * np.eye(3, 4)).astype(np.float32)
    image = np.empty(signal.shape, np.uint8)
    _convert(red, green, blue, 0, matrix, *_tables(transfer, primaries), image)
    return image


@cache
def _ycbcr_matrix(colorspace: int, full_range: bool) -> Floats:
    """From 10-bit (Y, Cb, Cr, 1) to R'G'B' in table steps."""
    red, blue = _LUMA_RED_BLUE.get(colorspace, _LUMA_RED_BLUE[9])
    green = 1 - red - blue
    to_ycbcr = np.array([[red, green, blue], [-red, -green, 1 - blue], [1 - red, -green, -blue]])
    to_ycbcr /= [[1], [2 * (1 - blue)], [2 * (1 - red)]]
    zero, span = ((0, 512, 512), 1023) if full_range else ((64, 512, 512), (876, 896, 896))
    matrix = _TABLE_STEPS * np.linalg.inv(to_ycbcr) / span
    return np.column_stack([matrix, -matrix @ zero]).astype(np.float32)


@cache
def _tables(transfer: int, primaries: int) -> tuple[Floats, Floats, Floats, float, Image]:
    """Signal to light, gain by the root of luminance, the gamut, the knee, light to sRGB."""
    x = np.linspace(0, 1, _TABLE_STEPS + 1)
    gain = np.ones_like(x)
    knee = KNEE_SHARE
    if transfer == PQ:
        power = x ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (
            16384 / 2610
        )
        light *= 10_000 / REFERENCE_WHITE_NITS
    elif transfer == HLG:
        light = np.where(
            x <= 0.5, x**2 / 3, (np.exp((x - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
        gain = HLG_PEAK_NITS / REFERENCE_WHITE_NITS * (x**2) ** 0.2  # The system gamma of 1.2.
    else:
        light = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
        knee = 1e9
    encoded = np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)
    gamut = np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32)
    encode = np.rint(255 * encoded).astype(np.uint8)
    return light.astype(np.float32), gain.astype(np.float32), gamut, knee, encode


@kernel
def _step(value: float) -> np.uint32:
    return np.uint32(min(max(value + np.float32(0.5), np.float32(0)), np.float32(_TABLE_STEPS)))


@kernel
def _convert(
    first: Plane,
    second: Plane,
    third: Plane,
    subsampling: int,
    matrix: Floats,
    light: Floats,
    gain: Floats,
    gamut: Floats,
    knee: float,
    encode: Image,
    image_out: Image,
) -> None:
    """Row by row and stage by stage, so that each loop is simple enough to vectorise."""
    height, width = image_out.shape[:2]
    steps = np.float32(_TABLE_STEPS)
    start = np.float32(knee)
    room = np.float32(1 - KNEE_SHARE)
    raw, rgb = np.empty((3, width), np.float32), np.empty((3, width), np.float32)
    codes = np.empty((3, width), np.uint32)
    factors = np.empty(width, np.float32)
    for y in range(height):
        for x in range(width):
            raw[0, x] = first[y, x]
        if y % (1 + subsampling) == 0:
            for x in range(width):
                at = np.uint64(x >> subsampling)
                raw[1, x], raw[2, x] = second[y >> subsampling, at], third[y >> subsampling, at]
        for axis in range(3):
            a, b, c, d = matrix[axis]
            for x in range(width):
                codes[axis, x] = _step(a * raw[0, x] + b * raw[1, x] + c * raw[2, x] + d)
            for x in range(width):
                rgb[axis, x] = light[codes[axis, x]]
        for x in range(width):
            luminance = np.float32(0.2627) * rgb[0, x] + np.float32(0.678) * rgb[1, x]
            codes[0, x] = _step(steps * np.sqrt(luminance + np.float32(0.0593) * rgb[2, x]))
        for x in range(width):
            factors[x] = gain[codes[0, x]]
        for x in range(width):
            # One factor for the three channels keeps the hue.
            peak = factors[x] * max(rgb[0, x], rgb[1, x], rgb[2, x])
            over = max(peak - start, np.float32(0))
            factors[x] *= steps * (np.float32(1) - over * over / (over + room) / max(peak, start))
        for axis in range(3):
            a, b, c = gamut[axis]
            for x in range(width):
                codes[axis, x] = _step(factors[x] * (a * rgb[0, x] + b * rgb[1, x] + c * rgb[2, x]))
        for x in range(width):
            for axis in range(3):
                image_out[y, x, 2 - axis] = encode[codes[axis, x]]

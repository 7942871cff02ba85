"""Quantizing one picture as well as can be, with or without dithering."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import PIL.Image

from livecam.color.apply import Labels, apply_palette
from livecam.color.choosing import choose_palette
from livecam.color.quantization import Quantization
from livecam.color.recipe import Recipe
from livecam.images import Colors, Image, checked_image
from livecam.options import COLORS, from_options


def quantize(
    image: Image, colors: int | str = COLORS.default, *, dither: bool = False, **options: Any
) -> Quantization:
    """Fit a palette to a picture and apply it. `options` are the fields of `Recipe`."""
    recipe, image = (
        from_options(Recipe, "quantize", {**options, "colors": colors}),
        checked_image(image),
    )
    return painted_with(image, choose_palette(image, recipe), dither)


def painted_with(image: Image, palette: Colors, dither: bool = False) -> Quantization:
    painted, labels = apply_palette(image, palette)
    if dither and not np.array_equal(painted, image):
        labels = _diffused(image, palette)
        painted = palette.take(labels, axis=0)
    return Quantization(painted, palette, labels)


def _diffused(image: Image, palette: Colors) -> Labels:
    """Floyd and Steinberg's. Pillow does not mind the order of the channels."""
    holder = PIL.Image.new("P", (1, 1))
    holder.putpalette(palette.tobytes())
    return np.array(PIL.Image.fromarray(image).quantize(palette=holder))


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

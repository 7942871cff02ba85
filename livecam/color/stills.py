"""Quantizing one picture as well as can be."""

from typing import Unpack

from livecam.color.choosing import choose_palette
from livecam.color.palettes import Quantization, quantized_with
from livecam.color.video.quantizer import VideoQuantizer
from livecam.errors import UsageError
from livecam.imaging.images import Image, checked_image
from livecam.options import PaletteOptions, Style
from livecam.options.keywords import FitKeywords


@PaletteOptions.documented
def quantize(
    image: Image,
    colors: int | str = PaletteOptions.colors,
    *,
    dither: bool = False,
    **keywords: Unpack[FitKeywords],
) -> Quantization:
    """Fit a palette to one picture, more thoroughly than `Quantizer` does, and apply it.

    Args:
        image: Height x width x 3, uint8, BGR.
        dither: Mix pixels to hide the banding.
    """
    options = PaletteOptions.from_keywords("quantize", {**keywords, "colors": colors})
    return quantize_still(checked_image(image), options, dither)


def quantize_still(image: Image, options: PaletteOptions, dither: bool = False) -> Quantization:
    if options.style != Style.POSTER:
        return quantized_with(image, choose_palette(image, options), dither)
    if dither:
        raise UsageError("a poster has flat colours; dither is for the style plain")
    return VideoQuantizer(options).quantize(image)

"""What a worker does with one file."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from livecam.color import indexed
from livecam.color.indexed import Indexed, index_picture, opaque
from livecam.color.palette_files import hex_codes, palette_bytes
from livecam.color.palettes import mean_error, psnr
from livecam.color.pca import PcaCompressor
from livecam.errors import OutputError
from livecam.files.targets import Target
from livecam.imaging.images import (
    Colors,
    Image,
    Size,
    decoded_jpeg,
    jpeg_bytes,
    laid_over,
    letterboxed,
    output_size,
    size_of,
)
from livecam.options import ConvertOptions
from livecam.sources.pictures import read_with_alpha

_LARGEST = {"gif": 65_535, "jpg": 65_500}


@dataclass(frozen=True)
class ConvertTask:
    file: Path
    is_clip: bool
    output: Path
    palette: Path | None
    options: ConvertOptions


@dataclass(frozen=True)
class Converted:
    file: Path
    output: Path | None = None
    bytes_before: int = 0
    bytes_after: int = 0
    palette: list[str] | None = None
    """Hex colours; None for a JPEG."""
    psnr: float | None = None
    """Infinite where nothing was lost."""
    error: str | None = None


def convert(task: ConvertTask) -> Converted:
    """The targets were checked before, and a worker that was lost may have begun them."""
    with Target(task.output, force=True) as target, target.writing():
        if task.is_clip:
            from livecam.convert.clips import save_clip

            colors, error = save_clip(task.file, task.options, target)
            palette: Colors | None = opaque(colors)
        else:
            content, palette, error = _encoded(task)
            target.draft.write_bytes(content)
    if task.palette and palette is not None:
        with Target(task.palette, force=True) as target, target.writing():
            suffix = task.palette.suffix.lower()
            target.draft.write_bytes(palette_bytes(palette, suffix, task.file.stem))
    sizes = task.file.stat().st_size, task.output.stat().st_size
    codes = None if palette is None else hex_codes(palette)
    return Converted(task.file, task.output, *sizes, codes, psnr(error))


def _encoded(task: ConvertTask) -> tuple[bytes, Colors | None, float]:
    options = task.options
    format = task.output.suffix.lower()[1:].replace("jpeg", "jpg")
    original, alpha = _at_size(*read_with_alpha(task.file), options.output_size)
    if max(size_of(original)) > _LARGEST.get(format, np.inf):
        raise OutputError(f"{task.file} is too large for {format}: {_LARGEST[format]} a side")
    if alpha is not None and format == "jpg":
        original = laid_over(original, alpha, 255)
        alpha = None
    if alpha is not None and format == "gif":
        alpha = np.where(alpha < 128, 0, 255).astype(np.uint8)
    image = original if options.pca is None else PcaCompressor(options.pca).compress(original)
    if format == "jpg":
        content = jpeg_bytes(image)
        return content, None, mean_error(original, decoded_jpeg(content))
    result: Indexed = indexed.without_unused(index_picture(image, alpha, options, options.dither))
    return indexed.indexed_bytes(result, format), result.palette, result.error_from(original, alpha)


def _at_size(
    image: Image, alpha: Image | None, wanted: Size | int | None
) -> tuple[Image, Image | None]:
    size = output_size(size_of(image), wanted)
    if alpha is None or size == size_of(image):
        return letterboxed(image, size), alpha
    # Premultiplied, or the colours of clear pixels would bleed into their neighbours.
    alphas = letterboxed(np.dstack([alpha] * 3), size)
    colors = cv2.divide(letterboxed(laid_over(image, alpha, 0), size), alphas, scale=255)
    return np.asarray(colors), np.ascontiguousarray(alphas[..., 0])

"""What a worker does with one file."""

import cv2
import numpy as np

from livecam.color.pca import PcaCompressor
from livecam.color.quantization import mean_error, psnr
from livecam.color.transparency import Indexed, index_picture, opaque
from livecam.converting.orders import Converted, Order
from livecam.errors import OutputError
from livecam.images import Colors, Image, laid_over, letterboxed, size_of
from livecam.sinks import indexed
from livecam.sinks.pictures import jpeg_bytes
from livecam.sinks.saving import Saving
from livecam.sinks.target import Target
from livecam.sources.pictures import read_with_alpha

_LARGEST = {"gif": 65_535, "jpg": 65_500}


def convert(order: Order) -> Converted:
    """The targets were checked before, and a worker that was lost may have begun them."""
    with Target(order.output, force=True) as target, target.writing():
        if order.is_clip:
            from livecam.converting.clips import save_clip

            colors, error = save_clip(order, target)
            palette: Colors | None = opaque(colors)
        else:
            content, palette, error = _encoded(order)
            target.draft.write_bytes(content)
    if order.palette and palette is not None:
        with Target(order.palette, force=True) as target, target.writing():
            suffix = order.palette.suffix.lower()
            target.draft.write_bytes(indexed.palette_bytes(palette, suffix, order.source.stem))
    sizes = order.source.stat().st_size, order.output.stat().st_size
    codes = None if palette is None else indexed.hex_codes(palette)
    return Converted(order.source, order.output, *sizes, codes, psnr(error))


def _encoded(order: Order) -> tuple[bytes, Colors | None, float]:
    how, format = order.conversion, order.output.suffix.lower()[1:].replace("jpeg", "jpg")
    original, alpha = _at_size(*read_with_alpha(order.source), Saving(size=how.output_size))
    if max(size_of(original)) > _LARGEST.get(format, np.inf):
        raise OutputError(f"{order.source} is too large for {format}: {_LARGEST[format]} a side")
    if alpha is not None and format == "jpg":
        original, alpha = laid_over(original, alpha, 255), None
    if alpha is not None and format == "gif":
        alpha = np.where(alpha < 128, 0, 255).astype(np.uint8)
    image = original if how.pca is None else PcaCompressor(how.pca).compress(original)
    if format == "jpg":
        content = jpeg_bytes(image)
        shown = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR))
        return content, None, mean_error(original, shown)
    result: Indexed = indexed.without_unused(index_picture(image, alpha, how, how.dither))
    return indexed.indexed_bytes(result, format), result.palette, result.error_from(original, alpha)


def _at_size(image: Image, alpha: Image | None, saving: Saving) -> tuple[Image, Image | None]:
    size = saving.size_for(size_of(image))
    if alpha is None or size == size_of(image):
        return letterboxed(image, size), alpha
    # Premultiplied, or the colours of clear pixels would bleed into their neighbours.
    alphas = letterboxed(np.dstack([alpha] * 3), size)
    colors = cv2.divide(letterboxed(laid_over(image, alpha, 0), size), alphas, scale=255)
    return np.asarray(colors), np.ascontiguousarray(alphas[..., 0])

"""Indexed pictures, with or without transparency."""

import io
from dataclasses import dataclass, replace

import cv2
import numpy as np
import PIL.Image

from livecam.color.choosing import choose_palette
from livecam.color.kernels.apply import Labels
from livecam.color.methods import hierarchy
from livecam.color.palette_files import fixed_palette
from livecam.color.palettes import as_picture, mean_error, quantized_with
from livecam.color.stills import quantize_still
from livecam.imaging.images import Colors, Doubles, Image, hex_color, laid_over
from livecam.options import COLORS, PaletteOptions, Style

_SAMPLE_PIXELS = 100_000


@dataclass(frozen=True, eq=False)
class Indexed:
    labels: Labels
    palette: Colors
    """Rows of blue, green, red and alpha. Those that are not opaque come first."""

    def error_from(self, image: Image, alpha: Image | None) -> float:
        """The mean squared distance. With alpha, that on a black and on a white page."""
        words = np.ascontiguousarray(self.palette).view(np.int32).ravel()
        shown = (
            cv2.LUT(self.labels, np.resize(words, 256)).view(np.uint8).reshape(*image.shape[:2], 4)
        )
        colors = np.asarray(cv2.cvtColor(shown, cv2.COLOR_BGRA2BGR), np.uint8)
        if alpha is None:
            return mean_error(image, colors)
        pairs = (
            (laid_over(image, alpha, p), laid_over(colors, shown[..., 3], p)) for p in (0, 255)
        )
        return sum(mean_error(*pair) for pair in pairs) / 2


def index_picture(
    image: Image, alpha: Image | None, options: PaletteOptions, dither: bool
) -> Indexed:
    if alpha is None:
        result = quantize_still(image, options, dither)
        return Indexed(result.labels, opaque(result.palette))
    if options.use_palette is not None:  # It has no place for anything half transparent.
        codes = list(map(hex_color, fixed_palette(options.use_palette)[:255]))
        result = quantize_still(image, replace(options, use_palette=codes), dither)
        labels = np.where(alpha < 128, 0, result.labels + 1).astype(np.uint8)
        return Indexed(labels, np.vstack([np.zeros((1, 4), np.uint8), opaque(result.palette)]))
    if options.style == Style.POSTER:
        image = quantize_still(image, options, dither).image
    pixels = np.dstack([image, alpha])
    pixels[alpha == 0] = 0
    if isinstance(options.colors, str):
        visible = image[alpha > alpha.max() // 2] if alpha.any() else image[0]
        extra = len(np.unique(alpha[alpha < 255] // 32))
        count = len(choose_palette(as_picture(visible), options)) + extra
        options = replace(options, colors=COLORS.clamped(count))
    return Indexed(*_exact(pixels, int(options.colors)) or _by_opacity(pixels, options, dither))


def opaque(palette: Colors) -> Colors:
    return np.pad(palette, ((0, 0), (0, 1)), constant_values=255)


def _exact(pixels: Image, most: int) -> tuple[Labels, Colors] | None:
    words = pixels.view("<u4")[..., 0]  # Alpha is the high byte, so it sorts first.
    if len(np.unique(words.ravel()[:: 1 + words.size // _SAMPLE_PIXELS])) > most:
        return None
    distinct = np.unique(words)
    if len(distinct) > most:
        return None
    return np.searchsorted(distinct, words).astype(np.uint8), distinct.view(np.uint8).reshape(-1, 4)


def _by_opacity(pixels: Image, options: PaletteOptions, dither: bool) -> tuple[Labels, Colors]:
    from scipy.cluster.vq import vq

    alpha = pixels[..., 3]
    places = int(options.colors)
    clear, solid = alpha == 0, alpha == 255
    if places == 2 and clear.any() and solid.any():  # No place is left for anything in between.
        clear = alpha < 128
        solid = alpha >= 128
    translucent = ~(clear | solid)
    labels = np.zeros(alpha.shape, np.uint8)
    palette = np.zeros((int(clear.any()), 4), np.uint8)
    if translucent.any():
        mixed = _translucent_colors(pixels[translucent], pixels[solid], places - len(palette))
        nearest = vq(
            _premultiplied(pixels[translucent]), _premultiplied(mixed), check_finite=False
        )[0]
        labels[translucent] = len(palette) + nearest
        palette = np.vstack([palette, mixed])
    if solid.any():
        image = np.ascontiguousarray(pixels[..., :3])
        count = places - len(palette)
        colors = np.rint(image[solid].mean(axis=0, keepdims=True)).astype(np.uint8)
        if count > 1:
            colors = choose_palette(as_picture(image[solid]), replace(options, colors=count))
        labels[solid] = len(palette) + quantized_with(image, colors, dither).labels[solid]
        palette = np.vstack([palette, opaque(colors)])
    return labels, palette


def _premultiplied(pixels: Colors) -> Doubles:
    return np.column_stack([pixels[:, :3] * (pixels[:, 3:] / 255), pixels[:, 3]])


def _translucent_colors(translucent: Colors, solid: Colors, places: int) -> Colors:
    """The half-transparent colours. Splitting both kinds top down decides how many there are."""
    cells, weights = [], []
    for pixels in filter(len, (translucent, solid)):
        step = 1 + len(pixels) // _SAMPLE_PIXELS
        own_cells, own_weights = hierarchy.histogram(_premultiplied(pixels[::step]))
        cells.append(own_cells)
        weights.append(step * own_weights)
    apart = np.split(np.arange(sum(map(len, cells))), [len(cells[0])])[: len(cells)]
    groups = hierarchy.top_down(np.vstack(cells), np.hstack(weights), places, apart)[apart[0]]
    means = hierarchy.means(cells[0], weights[0], np.unique(groups, return_inverse=True)[1])
    means[:, :3] *= 255 / means[:, 3:]
    return np.rint(means).clip(0, 255).astype(np.uint8)


def indexed_bytes(indexed: Indexed, format: str) -> bytes:
    """A PNG takes the smallest bit depth that holds its palette. A GIF has alpha 0 or 255 only."""
    picture = PIL.Image.fromarray(indexed.labels)
    file = io.BytesIO()
    picture.putpalette(indexed.palette[:, 2::-1].tobytes())
    alphas = indexed.palette[:, 3].tobytes().rstrip(b"\xff")
    clear = {"transparency": alphas if format == "png" else 0} if alphas else {}
    picture.save(file, format, interlace=False, **clear)
    return file.getvalue()


def without_unused(indexed: Indexed) -> Indexed:
    count = len(indexed.palette)
    used = cv2.calcHist([indexed.labels], [0], None, [count], [0, count]).ravel() > 0
    if used.all():
        return indexed
    labels = (used.cumsum() - 1).astype(np.uint8)[indexed.labels]
    return Indexed(labels, indexed.palette[used])

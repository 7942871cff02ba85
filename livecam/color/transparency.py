"""Palettes with alpha. Opaque pixels are quantized as ever; the others get places of their own."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from livecam.color.apply import Labels
from livecam.color.choosing import choose_palette
from livecam.color.methods import hierarchy
from livecam.color.palettes import as_picture
from livecam.color.quantization import mean_error
from livecam.color.recipe import Recipe
from livecam.color.stills import painted_with
from livecam.images import Colors, Doubles, Image, laid_over
from livecam.options import COLORS

_SAMPLE = 100_000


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


def index_picture(image: Image, alpha: Image | None, recipe: Recipe, dither: bool) -> Indexed:
    if alpha is None:
        result = painted_with(image, choose_palette(image, recipe), dither)
        return Indexed(result.labels, opaque(result.palette))
    pixels = np.dstack([image, alpha])
    pixels[alpha == 0] = 0
    if isinstance(recipe.colors, str):
        visible = image[alpha > alpha.max() // 2] if alpha.any() else image[0]
        extra = len(np.unique(alpha[alpha < 255] // 32))
        count = len(choose_palette(as_picture(visible), recipe)) + extra
        recipe = replace(recipe, colors=COLORS.clamped(count))
    return Indexed(*_exact(pixels, int(recipe.colors)) or _by_opacity(pixels, recipe, dither))


def opaque(palette: Colors) -> Colors:
    return np.pad(palette, ((0, 0), (0, 1)), constant_values=255)


def _exact(pixels: Image, most: int) -> tuple[Labels, Colors] | None:
    words = pixels.view("<u4")[..., 0]  # Alpha is the high byte, so it sorts first.
    if len(np.unique(words.ravel()[:: 1 + words.size // _SAMPLE])) > most:
        return None
    distinct = np.unique(words)
    if len(distinct) > most:
        return None
    return np.searchsorted(distinct, words).astype(np.uint8), distinct.view(np.uint8).reshape(-1, 4)


def _by_opacity(pixels: Image, recipe: Recipe, dither: bool) -> tuple[Labels, Colors]:
    from scipy.cluster.vq import vq

    alpha, places = pixels[..., 3], int(recipe.colors)
    clear, solid = alpha == 0, alpha == 255
    if places == 2 and clear.any() and solid.any():  # No place is left for anything in between.
        clear, solid = alpha < 128, alpha >= 128
    veiled, labels = ~(clear | solid), np.zeros(alpha.shape, np.uint8)
    palette = np.zeros((int(clear.any()), 4), np.uint8)
    if veiled.any():
        veils = _veils(pixels[veiled], pixels[solid], places - len(palette))
        nearest = vq(_premultiplied(pixels[veiled]), _premultiplied(veils), check_finite=False)[0]
        labels[veiled], palette = len(palette) + nearest, np.vstack([palette, veils])
    if solid.any():
        image, count = np.ascontiguousarray(pixels[..., :3]), places - len(palette)
        colors = np.rint(image[solid].mean(axis=0, keepdims=True)).astype(np.uint8)
        if count > 1:
            colors = choose_palette(as_picture(image[solid]), replace(recipe, colors=count))
        labels[solid] = len(palette) + painted_with(image, colors, dither).labels[solid]
        palette = np.vstack([palette, opaque(colors)])
    return labels, palette


def _premultiplied(pixels: Colors) -> Doubles:
    return np.column_stack([pixels[:, :3] * (pixels[:, 3:] / 255), pixels[:, 3]])


def _veils(veiled: Colors, solid: Colors, places: int) -> Colors:
    """The half-transparent colours. Splitting both kinds top down decides how many there are."""
    cells, weights = [], []
    for pixels in filter(len, (veiled, solid)):
        step = 1 + len(pixels) // _SAMPLE
        own_cells, own_weights = hierarchy.histogram(_premultiplied(pixels[::step]))
        cells.append(own_cells)
        weights.append(step * own_weights)
    apart = np.split(np.arange(sum(map(len, cells))), [len(cells[0])])[: len(cells)]
    groups = hierarchy.top_down(np.vstack(cells), np.hstack(weights), places, apart)[apart[0]]
    means = hierarchy.means(cells[0], weights[0], np.unique(groups, return_inverse=True)[1])
    means[:, :3] *= 255 / means[:, 3:]
    return np.rint(means).clip(0, 255).astype(np.uint8)

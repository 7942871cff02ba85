"""Fitting a palette of a given size to one picture, by any method."""

import cv2
import numpy as np

from livecam.color import kmeans
from livecam.color.apply import Labels, apply_palette
from livecam.color.methods import fit_centers
from livecam.color.recipe import Recipe
from livecam.images import Colors, Doubles, Floats, Image, fitted, size_of
from livecam.jit import kernel, read_only
from livecam.options import STILL_WORK_SIZE, Method

_BATCH = 32_768
# Lloyd's steps on every pixel undo what k-means learnt of its sample alone.
_POLISH_STEPS = 8


def fit_palette(image: Image, count: int, recipe: Recipe) -> Colors:
    """At most `count` colours, dark to light. A picture that has no more keeps its own."""
    own = _few_colors(read_only(image), count)
    if len(own) <= count:
        return by_lightness(own)
    work = downsampled(image, recipe)
    centers = fit_centers(sampled(work, recipe), count, recipe)
    palette = np.rint(centers).clip(0, 255).astype(np.uint8)
    if recipe.method == Method.KMEANS:
        palette = _polished(work, palette, min(_POLISH_STEPS, recipe.max_iter - 1))
    return by_lightness(palette)


def downsampled(image: Image, recipe: Recipe) -> Image:
    """Single pixels, as in `sample_batch`."""
    side = recipe.work_size or STILL_WORK_SIZE
    if max(size_of(image)) <= side:
        return image
    size = fitted(size_of(image), (side, side))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))


def sampled(image: Image, recipe: Recipe, count: int = _BATCH) -> Floats:
    chances = np.random.default_rng(recipe.seed).random(count, np.float32)
    return kmeans.sample_batch(read_only(image), max(size_of(image)), count, chances)


def as_picture(pixels: Colors) -> Image:
    """Loose pixels in a square, for fitting. The first few fill up the last row."""
    side = int(np.ceil(len(pixels) ** 0.5))
    return np.resize(pixels, (-(-len(pixels) // side), side, 3))


def by_lightness(palette: Colors) -> Colors:
    distinct = np.unique(palette, axis=0)
    return distinct[np.argsort(distinct @ (0.114, 0.587, 0.299), kind="stable")]


def _polished(image: Image, palette: Colors, steps: int) -> Colors:
    for _ in range(steps):
        painted, labels = apply_palette(image, palette)
        sums = _sums(read_only(image), labels, len(palette))
        used = sums[:, 3] > 0
        centers = (sums[:, :3] / np.maximum(sums[:, 3:], 1)).astype(np.float32)
        if not used.all():
            _reseed(image[(image != painted).any(axis=2)], used, centers)
        palette = np.rint(centers).astype(np.uint8)
    return palette


def _reseed(misfits: Colors, used: kmeans.Flags, centers_io: Floats) -> None:
    """Spare places go to colours that were too rare to be in the sample."""
    if len(misfits):
        batch = np.ascontiguousarray(misfits[:: 1 + len(misfits) // _BATCH].T, np.float32)
        chances = np.random.default_rng(0).random((len(used), 4), np.float32)
        kmeans.seed(batch, chances, used, kmeans.assign(batch, centers_io[used])[1], centers_io)


@kernel
def _sums(image: Image, labels: Labels, count: int) -> Doubles:
    """Blue, green, red and the number of pixels, for each label."""
    pixels, owners = image.reshape(-1), labels.reshape(-1)
    # Neighbours mostly share a label; in separate tables they need not wait for each other.
    sums = np.zeros((4, count, 4), np.int64)
    for i in range(len(owners)):
        for axis in range(3):
            sums[i & 3, owners[i], axis] += pixels[3 * i + axis]
        sums[i & 3, owners[i], 3] += 1
    return np.asarray(sums[0] + sums[1] + sums[2] + sums[3], np.float64)


@kernel
def _few_colors(image: Image, most: int) -> Colors:
    """The picture's colours; it stops at one more than `most`."""
    pixels, seen = image.reshape(-1, 3), np.zeros(1 << 21, np.uint8)
    colors, count = np.empty((most + 1, 3), np.uint8), 0
    for i in range(len(pixels)):
        code = np.int64(pixels[i, 0]) | np.int64(pixels[i, 1]) << 8 | np.int64(pixels[i, 2]) << 16
        if not seen[code >> 3] >> (code & 7) & 1:
            seen[code >> 3] |= 1 << (code & 7)
            for axis in range(3):
                colors[count, axis] = pixels[i, axis]
            count += 1
            if count > most:
                break
    return colors[:count]

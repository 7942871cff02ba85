"""Fuzzy c-means: every pixel belongs to every colour, by degrees."""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels.kmeans import seeded
from livecam.color.methods.restarts import searched_part
from livecam.errors import UsageError
from livecam.imaging.images import Colors, Floats, Image, checked_image
from livecam.options import MethodOptions, PaletteOptions
from livecam.runtime.jit import kernel

MOST_MEMBERSHIPS = 1 << 29
_NEAR = np.float32(1e-12)


def c_means(batch: Floats, count: int, options: PaletteOptions, start: Floats | None) -> Floats:
    part = searched_part(batch, count)
    before = np.inf
    centers = seeded(part, count, np.random.default_rng(options.seed)) if start is None else start
    for _ in range(options.max_iter):
        distances = _squared_distances(part, centers)
        weights = _grades(distances, options) ** np.float32(options.fuzziness)
        totals = weights.sum(axis=1, keepdims=True)
        centers = np.where(totals > 0, weights @ part.T / np.maximum(totals, 1e-35), centers)
        objective = float(np.vdot(weights, distances))
        if abs(before - objective) < options.tolerance * objective or not objective:
            break
        before = objective
    return centers


def grades(batch: Floats, centers: Floats, options: PaletteOptions) -> Floats:
    """A row for each centre."""
    return _grades(_squared_distances(batch, centers), options)


def _grades(distances: Floats, options: PaletteOptions) -> Floats:
    # Relative to the nearest centre, so that no power overflows.
    shares = (distances.min(axis=0) / distances) ** np.float32(1 / (options.fuzziness - 1))
    if options.cutoff:
        shares[(shares < options.cutoff * shares.sum(axis=0)) & (shares < 1)] = 0
    return np.asarray(shares / shares.sum(axis=0))


@kernel
def _squared_distances(batch: Floats, centers: Floats) -> Floats:
    distances = np.empty((len(centers), batch.shape[1]), np.float32)
    for j in range(len(centers)):
        blue, green, red = centers[j]
        for i in range(batch.shape[1]):
            b, g, r = batch[0, i] - blue, batch[1, i] - green, batch[2, i] - red
            distances[j, i] = b * b + g * g + r * r + _NEAR
    return distances


def memberships(
    image: Image,
    palette: Colors,
    fuzziness: float = MethodOptions.fuzziness,
    cutoff: float = MethodOptions.cutoff,
) -> NDArray[np.float32]:
    """How much each pixel belongs to each colour: height x width x colours, adding up to 1.

    Args:
        image: Height x width x 3, uint8, BGR.
        palette: Rows of blue, green and red.
        fuzziness: The exponent of fuzzy c-means; higher spreads a pixel more evenly.
        cutoff: Memberships below this become 0, except for a pixel's largest.
    """
    options = PaletteOptions(fuzziness=fuzziness, cutoff=cutoff)
    pixels = checked_image(image).reshape(-1, 3)
    centers = np.ascontiguousarray(palette, np.float32)
    if centers.ndim != 2 or centers.shape[1] != 3 or not centers.size:
        raise UsageError(f"a palette must have shape (colours, 3), not {centers.shape}")
    if len(pixels) * len(centers) > MOST_MEMBERSHIPS:
        raise UsageError("these memberships are past the limit of 2 GB; pass a part of the image")
    result = np.empty((len(pixels), len(centers)), np.float32)
    step = 1 << 14
    for at in range(0, len(pixels), step):
        batch = np.ascontiguousarray(pixels[at : at + step].T, np.float32)
        result[at : at + step] = grades(batch, centers, options).T
    return result.reshape(*image.shape[:2], -1)

"""Fuzzy c-means: every pixel belongs to every colour, by degrees."""

import numpy as np
from numpy.typing import NDArray

from livecam.color.methods.restarts import searched_part, seeded
from livecam.color.recipe import Recipe
from livecam.errors import UsageError
from livecam.images import Colors, Floats, Image, checked_image
from livecam.jit import kernel
from livecam.options import CUTOFF, FUZZINESS

MOST_MEMBERSHIPS = 1 << 29
_NEAR = np.float32(1e-12)


def c_means(batch: Floats, count: int, recipe: Recipe, start: Floats | None) -> Floats:
    part, before = searched_part(batch, count), np.inf
    centers = seeded(part, count, np.random.default_rng(recipe.seed)) if start is None else start
    for _ in range(recipe.max_iter):
        distances = _squared_distances(part, centers)
        weights = _grades(distances, recipe) ** np.float32(recipe.fuzziness)
        totals = weights.sum(axis=1, keepdims=True)
        centers = np.where(totals > 0, weights @ part.T / np.maximum(totals, 1e-35), centers)
        objective = float(np.vdot(weights, distances))
        if abs(before - objective) < recipe.tolerance * objective or not objective:
            break
        before = objective
    return centers


def grades(batch: Floats, centers: Floats, recipe: Recipe) -> Floats:
    """A row for each centre."""
    return _grades(_squared_distances(batch, centers), recipe)


def _grades(distances: Floats, recipe: Recipe) -> Floats:
    # Relative to the nearest centre, so that no power overflows.
    shares = (distances.min(axis=0) / distances) ** np.float32(1 / (recipe.fuzziness - 1))
    if recipe.cutoff:
        shares[(shares < recipe.cutoff * shares.sum(axis=0)) & (shares < 1)] = 0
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
    fuzziness: float = FUZZINESS.default,
    cutoff: float = CUTOFF.default,
) -> NDArray[np.float32]:
    """Height x width x colours. Each pixel's memberships add up to 1.

    Those below `cutoff` become 0, except for a pixel's largest.
    """
    recipe, pixels = Recipe(fuzziness=fuzziness, cutoff=cutoff), checked_image(image).reshape(-1, 3)
    centers = np.ascontiguousarray(palette, np.float32)
    if centers.ndim != 2 or centers.shape[1] != 3 or not centers.size:
        raise UsageError(f"a palette must have shape (colours, 3), not {centers.shape}")
    if len(pixels) * len(centers) > MOST_MEMBERSHIPS:
        raise UsageError("these memberships are past the limit of 2 GB; pass a part of the image")
    result, step = np.empty((len(pixels), len(centers)), np.float32), 1 << 14
    for at in range(0, len(pixels), step):
        batch = np.ascontiguousarray(pixels[at : at + step].T, np.float32)
        result[at : at + step] = grades(batch, centers, recipe).T
    return result.reshape(*image.shape[:2], -1)

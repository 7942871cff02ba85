"""k-means from several k-means++ starts at once, of which the best is kept."""

import numpy as np

from livecam.color import kmeans
from livecam.color.recipe import Recipe
from livecam.images import Floats
from livecam.threads import in_order

_SEED_TRIALS = 4
_LEAST_PIXELS, _PIXELS_PER_COLOR = 8192, 64


def seeded(batch: Floats, count: int, random: np.random.Generator) -> Floats:
    centers, none = np.zeros((count, 3), np.float32), np.zeros(count, np.bool_)
    chances = random.random((count, _SEED_TRIALS), np.float32)
    kmeans.seed(batch, chances, none, kmeans.assign(batch, centers[:0])[1], centers)
    return centers


def searched_part(batch: Floats, count: int) -> Floats:
    return kmeans.thinned(batch, max(_LEAST_PIXELS, _PIXELS_PER_COLOR * count))


def best_of_restarts(batch: Floats, count: int, recipe: Recipe, start: Floats | None) -> Floats:
    """Searches on a part of the batch, and judges on all of it."""
    part, none = searched_part(batch, count), np.zeros(count, np.bool_)

    def attempt(number: int) -> tuple[float, int, Floats]:
        random = np.random.default_rng([recipe.seed, number])
        centers = seeded(part, count, random) if start is None else start.copy()
        kmeans.converge(part, none, recipe.max_iter, recipe.tolerance, centers)
        return kmeans.total(kmeans.assign(batch, centers)[1]), number, centers

    # The more colours, the less two starts differ, and the more each costs.
    restarts = recipe.restarts or min(max(256 // count, 2), 8)
    return min(in_order(attempt, range(restarts if start is None else 1)))[2]

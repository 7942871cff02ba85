"""k-means from several k-means++ starts at once, of which the best is kept."""

import numpy as np

from livecam.color.kernels import kmeans
from livecam.color.kernels.kmeans import seeded
from livecam.imaging.images import Floats
from livecam.options import PaletteOptions
from livecam.runtime.threads import parallel_map


def searched_part(batch: Floats, count: int) -> Floats:
    return kmeans.thinned(batch, max(8192, 64 * count))


def best_of_restarts(
    batch: Floats, count: int, options: PaletteOptions, start: Floats | None
) -> Floats:
    """Searches on a part of the batch, and judges on all of it."""
    part = searched_part(batch, count)
    none = np.zeros(count, np.bool_)

    def attempt(number: int) -> tuple[float, int, Floats]:
        random = np.random.default_rng([options.seed, number])
        centers = seeded(part, count, random) if start is None else start.copy()
        kmeans.converge(part, none, options.max_iter, options.tolerance, centers)
        return kmeans.total(kmeans.assign(batch, centers)[1]), number, centers

    # The more colours, the less two starts differ, and the more each costs.
    restarts = options.restarts or min(max(256 // count, 2), 8)
    return min(parallel_map(attempt, range(restarts if start is None else 1)))[2]

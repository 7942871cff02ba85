"""CLARA: PAM on several samples. Medoids are pixels, so every colour occurs in the picture."""

import numpy as np
from numpy.typing import NDArray

from livecam.color import kmeans
from livecam.color.methods.restarts import seeded
from livecam.color.recipe import Recipe
from livecam.images import Floats
from livecam.jit import kernel

SAMPLES = 5
_LEAST_PIXELS, _PIXELS_PER_COLOR = 600, 5


def medoids(batch: Floats, count: int, recipe: Recipe) -> Floats:
    """Each sample holds the best medoids so far, and is judged by the whole batch's distance."""
    random = np.random.default_rng(recipe.seed)
    best, lowest = seeded(kmeans.thinned(batch, 8192), count, random), np.inf
    size = min(batch.shape[1], _LEAST_PIXELS + _PIXELS_PER_COLOR * count)
    for _ in range(recipe.restarts or SAMPLES):
        drawn = batch[:, random.choice(batch.shape[1], size, replace=False)]
        sample = np.ascontiguousarray(np.hstack([best.T, drawn]))
        chosen = np.arange(count)
        swap_medoids(sample, count, recipe.max_iter, chosen)
        trial = np.ascontiguousarray(sample[:, chosen].T)
        if (cost := np.sqrt(kmeans.assign(batch, trial)[1]).sum()) < lowest:
            best, lowest = trial, cost
    return best


@kernel
def swap_medoids(sample: Floats, first: int, rounds: int, chosen_io: NDArray[np.int64]) -> None:
    """PAM's swaps for the points from `first` on, until none lowers their summed distance.

    One pass over the points prices a candidate against every medoid (Schubert's FastPAM).
    """
    points = np.ascontiguousarray(sample[:, first:])
    size, stale, unchanged = points.shape[1], True, 0
    for turn in range(rounds * size):
        if stale:
            centers = np.ascontiguousarray(sample[:, chosen_io].T)
            owner, nearest, second = kmeans.assign(points, centers)
            nearest, second = np.sqrt(nearest), np.sqrt(second)
        candidate, shared, own = turn % size, 0.0, np.zeros(len(chosen_io))
        for i in range(size):
            b, g = points[0, i] - points[0, candidate], points[1, i] - points[1, candidate]
            r = points[2, i] - points[2, candidate]
            distance = np.sqrt(b * b + g * g + r * r)
            gain = min(distance - nearest[i], np.float32(0))
            shared += float(gain)
            own[np.uint64(owner[i])] += min(distance, second[i]) - nearest[i] - gain
        stale = bool(shared + own.min() < -1e-2)
        unchanged = 0 if stale else unchanged + 1
        if stale:
            chosen_io[own.argmin()] = first + candidate
        if unchanged == size:
            return

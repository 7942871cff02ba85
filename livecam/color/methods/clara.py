"""CLARA: PAM on several samples. Medoids are pixels, so every colour occurs in the picture."""

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import kmeans
from livecam.color.kernels.kmeans import seeded
from livecam.imaging.images import Floats
from livecam.options import PaletteOptions
from livecam.runtime.jit import kernel

SAMPLES = 5


def medoids(batch: Floats, count: int, options: PaletteOptions) -> Floats:
    """Each sample holds the best medoids so far, and is judged by the whole batch's distance."""
    random = np.random.default_rng(options.seed)
    best = seeded(kmeans.thinned(batch, 8192), count, random)
    lowest = np.inf
    size = min(batch.shape[1], 600 + 5 * count)
    for _ in range(options.restarts or SAMPLES):
        drawn = batch[:, random.choice(batch.shape[1], size, replace=False)]
        sample = np.ascontiguousarray(np.hstack([best.T, drawn]))
        chosen = np.arange(count)
        swap_medoids(sample, count, options.max_iter, chosen)
        trial = np.ascontiguousarray(sample[:, chosen].T)
        if (cost := np.sqrt(kmeans.assign(batch, trial)[1]).sum()) < lowest:
            best = trial
            lowest = cost
    return best


@kernel
def swap_medoids(sample: Floats, first: int, rounds: int, chosen_io: NDArray[np.int64]) -> None:
    """PAM's swaps for the points from `first` on, until none lowers their summed distance.

    One pass over the points prices a candidate against every medoid (Schubert's FastPAM).
    """
    points = np.ascontiguousarray(sample[:, first:])
    size = points.shape[1]
    stale = True
    unchanged = 0
    for turn in range(rounds * size):
        if stale:
            centers = np.ascontiguousarray(sample[:, chosen_io].T)
            owner, nearest = kmeans.assign(points, centers)
            second = kmeans.second_distances(points, centers)
            nearest, second = np.sqrt(nearest), np.sqrt(second)
        candidate = turn % size
        shared = 0.0
        own = np.zeros(len(chosen_io))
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

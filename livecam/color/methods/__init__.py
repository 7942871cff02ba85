"""The clustering methods. Each only fits centres to a batch, which is 3 x n as in `kmeans`."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from livecam.color.kernels import kmeans
from livecam.color.methods import clara, fuzzy, hierarchy, restarts
from livecam.errors import UsageError
from livecam.imaging.images import Doubles, Floats
from livecam.options import Method, MethodOptions, PaletteOptions
from livecam.options.keywords import FitKeywords


def fit_centers(
    batch: Floats, count: int, options: PaletteOptions, start: Floats | None = None
) -> Floats:
    """At most `count` centres."""
    match options.method:
        case Method.KMEANS:
            return restarts.best_of_restarts(batch, count, options, start)
        case Method.FUZZY:
            return fuzzy.c_means(batch, count, options, start)
        case Method.CLARA:
            return clara.medoids(batch, count, options)
    cells, weights = hierarchy.histogram(batch.T)
    grouping = hierarchy.bottom_up if options.method == Method.AGGLOMERATIVE else hierarchy.top_down
    return hierarchy.means(cells, weights, grouping(cells, weights, count)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Clustering:
    centers: Doubles
    labels: NDArray[np.int32]
    error: float
    """The summed squared distance of the points to their centres."""
    memberships: Floats | None
    """For the fuzzy method, a row for each point and a column for each centre."""


@MethodOptions.documented
def cluster(
    points: ArrayLike, k: int, *, start: ArrayLike | None = None, **keywords: Unpack[FitKeywords]
) -> Clustering:
    """Cluster points by any of the methods.

    Args:
        points: Rows of one to three numbers.
        k: The number of clusters.
        start: For `kmeans` and `fuzzy`, the k centres to begin with.
    """
    options = PaletteOptions.from_keywords("cluster", {**keywords, "colors": k})
    rows = _checked_rows(points)
    first = None if start is None else _checked_rows(start)
    if not isinstance(options.colors, int):
        raise UsageError(f"k must be a number, not {k!r}")
    if first is not None and first.shape != (k, rows.shape[1]):
        raise UsageError(f"start must have the shape {(k, rows.shape[1])}, not {first.shape}")
    if first is not None and options.method not in (Method.KMEANS, Method.FUZZY):
        raise UsageError(f"the method {options.method} takes no start")
    # The kernels expect the range of colours. A power of two changes no digit.
    scale = 2.0 ** np.floor(np.log2(255 / (np.ptp(rows, axis=0).max() or 1)))
    origin = np.floor(rows.min(axis=0) * scale) / scale

    def padded(values: Doubles) -> Floats:
        return np.pad((values - origin) * scale, ((0, 0), (0, 3 - len(origin)))).astype(np.float32)

    batch = np.ascontiguousarray(padded(rows).T)
    some = kmeans.thinned(batch, kmeans.LARGEST_BATCH)
    centers = fit_centers(some, k, options, None if first is None else padded(first))
    labels, distances = kmeans.assign(batch, centers)
    is_fuzzy = options.method == Method.FUZZY
    return Clustering(
        centers[:, : len(origin)].astype(np.float64) / scale + origin,
        labels,
        float(kmeans.total(distances) / scale / scale),
        fuzzy.grades(batch, centers, options).T if is_fuzzy else None,
    )


def _checked_rows(points: ArrayLike) -> Doubles:
    wanted = "points must be rows of one to three finite numbers"
    try:
        rows = np.array(points, np.float64)
    except (TypeError, ValueError) as error:
        raise UsageError(wanted) from error
    if rows.ndim != 2 or not rows.size or rows.shape[1] > 3 or not np.isfinite(rows).all():
        raise UsageError(wanted)
    return rows

"""The clustering methods. Each only fits centres to a batch, which is 3 x n as in `kmeans`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from livecam.color import kmeans
from livecam.color.methods import clara, fuzzy, hierarchy, restarts
from livecam.color.recipe import Recipe
from livecam.errors import UsageError
from livecam.images import Doubles, Floats
from livecam.options import Method, from_options


def fit_centers(batch: Floats, count: int, recipe: Recipe, start: Floats | None = None) -> Floats:
    """At most `count` centres."""
    match recipe.method:
        case Method.KMEANS:
            return restarts.best_of_restarts(batch, count, recipe, start)
        case Method.FUZZY:
            return fuzzy.c_means(batch, count, recipe, start)
        case Method.CLARA:
            return clara.medoids(batch, count, recipe)
    cells, weights = hierarchy.histogram(batch.T)
    grouping = hierarchy.bottom_up if recipe.method == Method.AGGLOMERATIVE else hierarchy.top_down
    return hierarchy.means(cells, weights, grouping(cells, weights, count)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Clustering:
    centers: Doubles
    labels: NDArray[np.int32]
    error: float
    """The summed squared distance of the points to their centres."""
    memberships: Floats | None
    """For the fuzzy method, a row for each point and a column for each centre."""


def cluster(
    points: ArrayLike, k: int, *, start: ArrayLike | None = None, **options: Any
) -> Clustering:
    """Cluster rows of one to three numbers. `kmeans` and `fuzzy` can `start` from given centres."""
    recipe, rows = from_options(Recipe, "cluster", {**options, "colors": k}), _checked_rows(points)
    first = None if start is None else _checked_rows(start)
    if not isinstance(recipe.colors, int):
        raise UsageError(f"k must be a number, not {k!r}")
    if first is not None and first.shape != (k, rows.shape[1]):
        raise UsageError(f"start must have the shape {(k, rows.shape[1])}, not {first.shape}")
    if first is not None and recipe.method not in (Method.KMEANS, Method.FUZZY):
        raise UsageError(f"the method {recipe.method} takes no start")
    # The kernels expect the range of colours. A power of two changes no digit.
    scale = 2.0 ** np.floor(np.log2(255 / (np.ptp(rows, axis=0).max() or 1)))
    origin = np.floor(rows.min(axis=0) * scale) / scale

    def padded(values: Doubles) -> Floats:
        return np.pad((values - origin) * scale, ((0, 0), (0, 3 - len(origin)))).astype(np.float32)

    batch = np.ascontiguousarray(padded(rows).T)
    some = kmeans.thinned(batch, kmeans.LARGEST_BATCH)
    centers = fit_centers(some, k, recipe, None if first is None else padded(first))
    labels, distances, _ = kmeans.assign(batch, centers)
    is_fuzzy = recipe.method == Method.FUZZY
    return Clustering(
        centers[:, : len(origin)].astype(np.float64) / scale + origin,
        labels,
        float(kmeans.total(distances) / scale / scale),
        fuzzy.grades(batch, centers, recipe).T if is_fuzzy else None,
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

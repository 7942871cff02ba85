"""The 100-number profile of a silhouette, which does not depend on its place or its size."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from livecam.errors import UsageError
from livecam.images import Doubles, Image
from livecam.tray.blobs import Blob

PARTS, _STEPS = 10, 4
NAMES = [
    f"{axis}{part}{what}"
    for axis in ("Row", "Column")
    for part in range(1, PARTS + 1)
    for what in ("Max", "Mean", "Rises", "Falls", "Level")
]
# A step of less than this part of the silhouette's breadth is level.
_LEVEL = 0.01


def profile(silhouette: ArrayLike) -> Doubles:
    """For rows and then columns, and each tenth of them: the histogram's maximum and mean as parts
    of the breadth, and the shares of its steps that rise, fall and stay level."""
    mask = np.asarray(silhouette) != 0
    if mask.ndim != 2 or not mask.any():
        raise UsageError("a silhouette must be a two-dimensional mask with something in it")
    mask = Blob.cut(np.ascontiguousarray(mask)).mask
    return np.concatenate([_of_histogram(mask.mean(axis=axis)) for axis in (1, 0)])


def _of_histogram(histogram: Doubles) -> Doubles:
    """At a fixed number of points, each the mean of its stretch, so that size does not matter."""
    edges = np.linspace(0, len(histogram), PARTS * _STEPS + 2)
    totals = np.interp(edges, np.arange(len(histogram) + 1), np.append(0, histogram.cumsum()))
    points = np.diff(totals) / edges[1]
    parts = np.lib.stride_tricks.sliding_window_view(points, _STEPS + 1)[::_STEPS]
    steps = np.diff(parts)
    shares = [kind.mean(axis=1) for kind in (steps > _LEVEL, steps < -_LEVEL, abs(steps) <= _LEVEL)]
    return np.column_stack([parts.max(axis=1), parts.mean(axis=1), *shares]).ravel()


def upright(blob: Blob) -> Image:
    """Turned so that how it lay does not matter: on a side of the narrowest rectangle around it,
    with the long side down and its weight towards the bottom and the right."""
    centre, (width, height), degrees = cv2.minAreaRect(blob.hull)
    zoom = 100 / (max(width, height) + 1)
    matrix = cv2.getRotationMatrix2D(centre, degrees + 90 * (height > width), zoom)
    matrix[:, 2] += np.subtract((56, 56), centre)
    turned = Blob.cut(cv2.warpAffine(255 * blob.mask, matrix, (112, 112)) > 64)
    lean = 2 * turned.centre + 1 - turned.mask.shape[::-1]
    mask = turned.mask[:: 1 if lean[1] >= 0 else -1, :: 1 if lean[0] >= 0 else -1]
    nearly_square = min(mask.shape) > 0.8 * max(mask.shape)
    return mask.T if nearly_square and abs(lean[0]) > abs(lean[1]) else mask

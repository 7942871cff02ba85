"""An outline's measures: the 16 of Koklu and Ozkan's Dry Bean table, and a 100-number profile."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from livecam.errors import UsageError
from livecam.imaging.images import Doubles, Image
from livecam.runtime.jit import kernel
from livecam.tray.segment.blobs import Blob

# With the power of length that each carries. The spellings are the table's.
MEASURES = {
    "Area": 2,
    "Perimeter": 1,
    "MajorAxisLength": 1,
    "MinorAxisLength": 1,
    "AspectRation": 0,
    "Eccentricity": 0,
    "ConvexArea": 2,
    "EquivDiameter": 1,
    "Extent": 0,
    "Solidity": 0,
    "roundness": 0,
    "Compactness": 0,
    "ShapeFactor1": -1,
    "ShapeFactor2": -1,
    "ShapeFactor3": 0,
    "ShapeFactor4": 0,
}

_PROFILE_PARTS = 10
_STEPS_PER_PART = 4
PROFILE_NAMES = [
    f"{axis}{part}{what}"
    for axis in ("Row", "Column")
    for part in range(1, _PROFILE_PARTS + 1)
    for what in ("Max", "Mean", "Rises", "Falls", "Level")
]
# A step of less than this part of the silhouette's breadth is level.
_LEVEL_SHARE = 0.01


def derived_measures(
    area: Any, perimeter: Any, major: Any, minor: Any, convex: Any
) -> dict[str, Any]:
    """All the measures but Extent, from five that are numbers or arrays.

    Args:
        area: The object's.
        perimeter: The length of its outline.
        major: The long axis of the ellipse with the same second moments.
        minor: The short axis.
        convex: The area of its convex hull.
    """
    diameter = (4 * area / math.pi) ** 0.5
    return {
        "Area": area,
        "Perimeter": perimeter,
        "MajorAxisLength": major,
        "MinorAxisLength": minor,
        "AspectRation": major / minor,
        "Eccentricity": (1 - (minor / major) ** 2) ** 0.5,
        "ConvexArea": convex,
        "EquivDiameter": diameter,
        "Solidity": area / convex,
        "roundness": 4 * math.pi * area / perimeter**2,
        "Compactness": diameter / major,
        "ShapeFactor1": major / area,
        "ShapeFactor2": area / major**3,
        "ShapeFactor3": 4 * area / (math.pi * major**2),
        "ShapeFactor4": 4 * area / (math.pi * major * minor),
    }


def measures(blob: Blob, unit: float = 1.0) -> dict[str, float]:
    """`unit` is the length of one pixel."""
    (xx, xy), (_, yy) = blob.spread.tolist()
    mean = (xx + yy) / 2
    swing = math.hypot((xx - yy) / 2, xy)
    major, minor = 4 * math.sqrt(mean + swing), 4 * math.sqrt(mean - swing)
    area, convex = unit**2 * blob.area, unit**2 * blob.convex_area
    values = derived_measures(area, unit * _perimeter(blob), unit * major, unit * minor, convex)
    values["Extent"] = blob.area / blob.mask.size
    return {name: values[name] for name in MEASURES}


def _perimeter(blob: Blob) -> float:
    """Through the middles of the edge's pixels, with Vossepoel and Smeulders's weights for straight
    steps, diagonal steps and turns. Counting steps alone makes a circle 5% too long."""
    points = blob.outline[:, 0]
    diagonal, turns = _steps(points)
    return max(1.0, 0.98 * (len(points) - diagonal) + 1.406 * diagonal - 0.091 * turns)


@kernel
def _steps(points: Any) -> tuple[int, int]:
    diagonal = turns = 0
    for i in range(len(points)):
        (x0, y0) = points[(i - 2) % len(points)]
        (x1, y1) = points[i - 1]
        (x2, y2) = points[i]
        diagonal += x2 != x1 and y2 != y1
        turns += x2 - x1 != x1 - x0 or y2 - y1 != y1 - y0
    return diagonal, turns


def profile(silhouette: ArrayLike) -> Doubles:
    """For rows and then columns, and each tenth of them: the histogram's maximum and mean as parts
    of the breadth, and the shares of its steps that rise, fall and stay level.

    Args:
        silhouette: A two-dimensional mask, in which the object is not zero.
    """
    mask = np.asarray(silhouette) != 0
    if mask.ndim != 2 or not mask.any():
        raise UsageError("a silhouette must be a two-dimensional mask with something in it")
    mask = Blob.cut(np.ascontiguousarray(mask)).mask
    return np.concatenate([_of_histogram(mask.mean(axis=axis)) for axis in (1, 0)])


def _of_histogram(histogram: Doubles) -> Doubles:
    """At a fixed number of points, each the mean of its stretch, so that size does not matter."""
    edges = np.linspace(0, len(histogram), _PROFILE_PARTS * _STEPS_PER_PART + 2)
    totals = np.interp(edges, np.arange(len(histogram) + 1), np.append(0, histogram.cumsum()))
    points = np.diff(totals) / edges[1]
    parts = np.lib.stride_tricks.sliding_window_view(points, _STEPS_PER_PART + 1)[::_STEPS_PER_PART]
    steps = np.diff(parts)
    shares = [
        kind.mean(axis=1)
        for kind in (steps > _LEVEL_SHARE, steps < -_LEVEL_SHARE, abs(steps) <= _LEVEL_SHARE)
    ]
    return np.column_stack([parts.max(axis=1), parts.mean(axis=1), *shares]).ravel()


def upright(blob: Blob) -> Image:
    """Turned so that how it lay does not matter: on a side of the narrowest rectangle around it,
    with the long side down and its weight towards the bottom and the right."""
    centre, (width, height), degrees = cv2.minAreaRect(blob.hull)
    zoom = 100 / (max(width, height) + 1)
    matrix = cv2.getRotationMatrix2D(centre, degrees + 90 if height > width else degrees, zoom)
    matrix[:, 2] += np.subtract((56, 56), centre)
    turned = Blob.cut(cv2.warpAffine(255 * blob.mask, matrix, (112, 112)) > 64)
    lean = 2 * turned.centre + 1 - turned.mask.shape[::-1]
    mask = turned.mask[:: 1 if lean[1] >= 0 else -1, :: 1 if lean[0] >= 0 else -1]
    nearly_square = min(mask.shape) > 0.8 * max(mask.shape)
    return mask.T if nearly_square and abs(lean[0]) > abs(lean[1]) else mask

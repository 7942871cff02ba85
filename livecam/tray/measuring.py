"""The 16 measures of Koklu and Ozkan's Dry Bean table, under its column names."""

import math
from typing import Any

from livecam.jit import kernel
from livecam.tray.blobs import Blob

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


def derived_measures(
    area: Any, perimeter: Any, major: Any, minor: Any, convex: Any
) -> dict[str, Any]:
    """All but Extent, from five. They may be numbers or arrays."""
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
    mean, swing = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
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
        (x0, y0), (x1, y1), (x2, y2) = points[(i - 2) % len(points)], points[i - 1], points[i]
        diagonal += x2 != x1 and y2 != y1
        turns += x2 - x1 != x1 - x0 or y2 - y1 != y1 - y0
    return diagonal, turns

"""Covering a clump's pixels with a given number of ellipses of one shape."""

import numpy as np
from numpy.typing import NDArray

from livecam.images import Doubles
from livecam.jit import inlined, kernel

_PIXELS_EACH, _STEPS, _STEPS_UNTURNED, _ATTEMPTS = 40, 14, 4, 6


def owners(points: Doubles, count: int, elongation: float) -> NDArray[np.int64]:
    """k-means in which each cluster is stretched by `elongation`, in a direction of its own."""
    some = np.random.default_rng(0).permutation(points)[: _PIXELS_EACH * count + 100]
    return _nearest(points, _best_cover(some, count, elongation), elongation)[0]


@kernel
def _best_cover(points: Doubles, count: int, elongation: float) -> Doubles:
    """Rows of a centre and a direction. Each attempt begins with all in another direction."""
    best, lowest = np.zeros((count, 4)), np.inf
    for attempt in range(_ATTEMPTS):
        shapes, at = np.zeros((count, 4)), attempt % len(points)
        shapes[:, 2] = np.cos(np.pi * attempt / _ATTEMPTS)
        shapes[:, 3] = np.sin(np.pi * attempt / _ATTEMPTS)
        gaps = np.full(len(points), 1e18)
        for j in range(count):  # Each as far as can be from those before.
            shapes[j, 0], shapes[j, 1] = points[at, 0], points[at, 1]
            for i in range(len(points)):
                gaps[i] = min(gaps[i], _distance(points, i, shapes, j, elongation))
            at = int(gaps.argmax())
        for step in range(_STEPS):
            labels, cost = _nearest(points, shapes, elongation)
            _refit(points, labels, step >= _STEPS_UNTURNED, shapes)
        if cost < lowest:
            best, lowest = shapes, cost
    return best


@inlined
def _distance(points: Doubles, i: int, shapes: Doubles, j: int, elongation: float) -> float:
    y, x = points[i, 0] - shapes[j, 0], points[i, 1] - shapes[j, 1]
    along, across = y * shapes[j, 2] + x * shapes[j, 3], x * shapes[j, 2] - y * shapes[j, 3]
    return float(along * along + (elongation * across) ** 2)


@kernel
def _nearest(
    points: Doubles, shapes: Doubles, elongation: float
) -> tuple[NDArray[np.int64], float]:
    labels, cost = np.zeros(len(points), np.int64), 0.0
    for i in range(len(points)):
        least = 1e18
        for j in range(len(shapes)):
            distance = _distance(points, i, shapes, j, elongation)
            if distance < least:
                least, labels[i] = distance, j
        cost += least * least
    return labels, cost


@kernel
def _refit(points: Doubles, labels: NDArray[np.int64], turn: bool, shapes_io: Doubles) -> None:
    sums = np.zeros((len(shapes_io), 5))
    for i in range(len(points)):
        y, x = points[i, 0], points[i, 1]
        for term, value in enumerate((1.0, y, x, y * y - x * x, 2 * x * y)):
            sums[labels[i], term] += value
    for j in range(len(sums)):
        count = sums[j, 0]
        if count:
            y, x = shapes_io[j, 0], shapes_io[j, 1] = sums[j, 1] / count, sums[j, 2] / count
            angle = (
                np.arctan2(sums[j, 4] / count - 2 * x * y, sums[j, 3] / count - y * y + x * x) / 2
            )
            if turn:
                shapes_io[j, 2], shapes_io[j, 3] = np.cos(angle), np.sin(angle)

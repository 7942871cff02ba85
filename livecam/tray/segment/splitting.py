"""Splitting objects that touch: at their necks, or else by the size of their neighbours."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from livecam.imaging.images import Doubles, Floats
from livecam.runtime.jit import inlined, kernel
from livecam.tray.segment.blobs import Blob, usual_area

# A hollow of this part of the width, or of this many pixels, may be where two objects meet.
_DENT_SHARE, _LEAST_DENT_PIXELS = 0.1, 1.3
# A neck is narrower than the smaller of two bodies by this part of it, and by this many pixels.
_NECK_SHARE, _LEAST_NECK_PIXELS = 0.22, 0.6
_LEAST_SINGLES = 5
_MOST_LOG_SPREAD = 0.22
_CLUMP_FACTOR = 1.5
_MOST_IN_CLUMP = 200

_ATTEMPTS = 6


@dataclass(frozen=True)
class Typical:
    """The size and the shape that most objects on a tray share."""

    area: float
    elongation: float


def separated(blobs: list[Blob]) -> tuple[list[Blob], Typical | None]:
    singles = [blob for blob in blobs if _is_convex(blob)]
    groups = [(blob, _at_necks(blob)) for blob in blobs if not _is_convex(blob)]
    parted = [piece for _, pieces in groups for piece in pieces if _is_convex(piece)]
    typical = _typical(singles) or _typical(singles + parted)
    if typical is None:
        return singles + [piece for _, pieces in groups for piece in pieces], None
    groups += [(blob, [blob]) for blob in singles]
    return [piece for group in groups for piece in _by_size(*group, typical)], typical


def _is_convex(blob: Blob) -> bool:
    return len(blob.contours[0]) == 1 and blob.dent < max(
        _LEAST_DENT_PIXELS, _DENT_SHARE * blob.width
    )


def _typical(singles: list[Blob]) -> Typical | None:
    if len(singles) < _LEAST_SINGLES:
        return None
    areas = np.array([blob.area for blob in singles])
    middle = usual_area(singles)
    real = areas[areas > middle / 4]
    alike = (
        len(real) >= _LEAST_SINGLES and np.median(np.abs(np.log(real / middle))) < _MOST_LOG_SPREAD
    )
    if not alike:
        return None
    usual = [blob for blob in singles if middle / 4 < blob.area < 1.6 * middle]
    spreads = np.linalg.eigvalsh([blob.spread for blob in usual[:50]])
    elongation = np.median(spreads[:, 1] / spreads[:, 0]) ** 0.5
    return Typical(float(np.mean([blob.area for blob in usual])), float(elongation))


def _at_necks(blob: Blob) -> list[Blob]:
    depth = cv2.distanceTransform(np.pad(blob.mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth = np.asarray(cv2.GaussianBlur(depth, (3, 3), 0) * (depth > 0), np.float32)
    inside = np.flatnonzero(depth)
    order = inside[np.argsort(-depth.ravel()[inside], kind="stable")]
    return _pieces(blob, _basins(depth, order)[1:-1, 1:-1])


def _pieces(blob: Blob, labels: NDArray[np.int32]) -> list[Blob]:
    """`labels` is 0 outside."""
    return [
        Blob(blob.left + at[1].start, blob.top + at[0].start, (labels[at] == label).view(np.uint8))
        for label, at in enumerate(find_objects(labels), 1)
        if at
    ]


@kernel
def _basins(depth: Floats, order: NDArray[np.int64]) -> NDArray[np.int32]:
    """A watershed from the deepest pixel outwards. Basins that meet at no real neck are one."""
    width = depth.shape[1]
    values = depth.reshape(-1)
    labels = np.zeros(len(values), np.int32)
    parents = np.arange(len(order) + 1)
    peaks = np.zeros(len(order) + 1)
    count = 0
    for at in order:
        steepest = np.float32(0)
        for step in (-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1):
            other = _root(parents, labels[at + step])
            own = _root(parents, labels[at])
            if other and own and other != own:
                lower, higher = (own, other) if peaks[own] < peaks[other] else (other, own)
                if peaks[lower] - values[at] < max(_LEAST_NECK_PIXELS, _NECK_SHARE * peaks[lower]):
                    parents[lower] = higher
            if other and values[at + step] > steepest:
                steepest = values[at + step]
                labels[at] = other
        if not labels[at]:
            count += 1
            labels[at] = count
            peaks[count] = values[at]
    for at in order:
        labels[at] = _root(parents, labels[at])
    return labels.reshape(depth.shape)


@kernel
def _root(parents_io: NDArray[np.int64], label: int) -> int:
    while parents_io[label] != label:
        parents_io[label] = parents_io[parents_io[label]]
        label = parents_io[label]
    return label


def _by_size(whole: Blob, pieces: list[Blob], typical: Typical) -> list[Blob]:
    """Grains that lie side by side have no neck. A large piece with hollows is taken for those."""
    large = [
        p for p in pieces if p.area > _CLUMP_FACTOR * typical.area and p.dent >= _LEAST_DENT_PIXELS
    ]
    large = [p for p in large if p.dent > 0.05 * p.width]
    if not large:
        return pieces
    ordinary = sum(p.area > typical.area / 3 for p in pieces if p not in large)
    count = max(ordinary + 2 * len(large), round(whole.area / typical.area))
    if len(pieces) > 1 and (count > _MOST_IN_CLUMP or ordinary > 4 * len(large)):
        return [part for piece in pieces for part in _by_size(piece, [piece], typical)]
    parts = _as_ellipses(whole, count, typical) if count <= _MOST_IN_CLUMP else pieces
    # Halves of a star are not like the round things beside it.
    return parts if np.mean([part.area / part.convex_area for part in parts]) > 0.85 else pieces


def _as_ellipses(blob: Blob, count: int, typical: Typical) -> list[Blob]:
    points = np.argwhere(blob.mask).astype(np.float64)
    labels = np.zeros(blob.mask.shape, np.int32)
    labels[blob.mask > 0] = 1 + _ellipse_labels(points, count, typical.elongation)
    return _pieces(blob, labels)


def _ellipse_labels(points: Doubles, count: int, elongation: float) -> NDArray[np.int64]:
    """k-means in which each cluster is stretched by `elongation`, in a direction of its own."""
    some = np.random.default_rng(0).permutation(points)[: 40 * count + 100]
    return _nearest(points, _best_cover(some, count, elongation), elongation)[0]


@kernel
def _best_cover(points: Doubles, count: int, elongation: float) -> Doubles:
    """Rows of a centre and a direction. Each attempt begins with all in another direction."""
    best = np.zeros((count, 4))
    lowest = np.inf
    for attempt in range(_ATTEMPTS):
        shapes = np.zeros((count, 4))
        at = attempt % len(points)
        shapes[:, 2] = np.cos(np.pi * attempt / _ATTEMPTS)
        shapes[:, 3] = np.sin(np.pi * attempt / _ATTEMPTS)
        gaps = np.full(len(points), 1e18)
        for j in range(count):  # Each as far as can be from those before.
            shapes[j, 0], shapes[j, 1] = points[at, 0], points[at, 1]
            for i in range(len(points)):
                gaps[i] = min(gaps[i], _distance(points, i, shapes, j, elongation))
            at = int(gaps.argmax())
        for step in range(14):
            labels, cost = _nearest(points, shapes, elongation)
            _refit(points, labels, step >= 4, shapes)  # Centres settle before they turn.
        if cost < lowest:
            best = shapes
            lowest = cost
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
    labels = np.zeros(len(points), np.int64)
    cost = 0.0
    for i in range(len(points)):
        least = 1e18
        for j in range(len(shapes)):
            distance = _distance(points, i, shapes, j, elongation)
            if distance < least:
                least = distance
                labels[i] = j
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

"""Optical flow on small copies of two frames: where a box went, and what else moved."""

from dataclasses import dataclass

import cv2
import numpy as np

from livecam.imaging import boxes, change
from livecam.imaging.boxes import Box
from livecam.imaging.images import (
    Image,
    Size,
    grey_of,
    resized,
    scaled,
    size_of,
    subsampled,
    within,
)

_SMALL_PIXELS = 384
_GRID = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 5)] * 2), -1).reshape(-1, 2)
_OPPONENTS = np.array([[1, 0, 0.2], [-1, -1, 0.2], [0, 1, 0.2]], np.float32)
_LEAST_POINTS = 5
_ROUND_TRIP_PIXELS = 1.0
_SCENE_GRID = np.stack(np.meshgrid(*[np.linspace(0.04, 0.96, 10)] * 2), -1).reshape(-1, 2)


@dataclass(frozen=True)
class SmallFrame:
    color: Image
    grey: Image
    size: Size
    """Of the full frame."""

    @classmethod
    def of(cls, image: Image) -> "SmallFrame":
        size = size_of(image)
        small = within(size, (_SMALL_PIXELS, _SMALL_PIXELS))
        # Reading every pixel of a large frame would cost more than quantizing it.
        color = resized(subsampled(image, min(size, scaled(small, 2))), small)
        return cls(color, grey_of(color), size)

    @property
    def scale(self) -> Box:
        return np.tile(np.divide(size_of(self.grey), self.size), 2)

    def thumbnail(self, box: Box | None = None) -> Image:
        part = self.color if box is None else boxes.cropped(self.color, box * self.scale)
        return change.thumbnail(part)

    def colors(self, box: Box) -> np.ndarray:
        """What colours a box holds, wherever they are in it: quantiles of three opponent axes."""
        pixels = self.thumbnail(box).reshape(-1, 3)
        return np.sort(pixels @ _OPPONENTS, axis=0)


def followed(box: Box, before: SmallFrame, after: SmallFrame) -> Box | None:
    """Median flow: the box moved with those of its points that can be followed there and back."""
    small = box * before.scale
    start = (small[:2] + _GRID * (small[2:] - small[:2])).astype(np.float32)
    start, end = _round_trip(before, after, start)
    if len(start) < _LEAST_POINTS:
        return None
    shift: Box = np.tile(np.median(end - start, axis=0), 2)
    return box + shift / before.scale


def with_the_scenery(box: Box, before: SmallFrame, after: SmallFrame, hidden: list[Box]) -> Box:
    """Where a box that stood still is after the camera's pan and zoom."""
    points = _SCENE_GRID * before.size
    for other in hidden:
        points = points[((points < other[:2]) | (points > other[2:])).any(axis=1)]
    if len(points) < _LEAST_POINTS:
        return box
    start, end = _round_trip(before, after, (points * before.scale[:2]).astype(np.float32))
    matrix = cv2.estimateAffinePartial2D(start, end)[0] if len(start) >= _LEAST_POINTS else None
    if matrix is None:
        return box
    corners = cv2.transform((box * before.scale).reshape(1, 2, 2), matrix)
    return np.asarray(corners.ravel() / before.scale)


def changed_areas(before: SmallFrame, after: SmallFrame) -> list[Box]:
    cells = change.changed(change.local_contrast(before.grey), change.local_contrast(after.grey))
    joined = cv2.dilate(cells.view(np.uint8), np.ones(change.WINDOW_CELLS, np.uint8))
    areas = cv2.connectedComponentsWithStats(joined)[2][1:, :4].astype(float)
    areas[:, 2:] += areas[:, :2]
    return list(areas * np.tile(np.divide(after.size, cells.shape[::-1]), 2))


def _round_trip(
    before: SmallFrame, after: SmallFrame, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    end, arrived = _flow(before.grey, after.grey, start)
    back, returned = _flow(after.grey, before.grey, end)
    good = arrived & returned & (np.abs(back - start).max(axis=1) < _ROUND_TRIP_PIXELS)
    return start[good], end[good]


def _flow(before: Image, after: Image, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(9, 9), maxLevel=3
    )
    return moved, found.ravel() > 0

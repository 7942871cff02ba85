"""Motion between two frames, on small copies of them: cuts, and where a box went."""

from dataclasses import dataclass

import cv2
import numpy as np

from livecam import boxes, change
from livecam.boxes import Box
from livecam.images import Image, Size, fitted, resized, size_of

_SMALL = 384, 384
_THUMBNAIL = 16, 16
# A change of this many levels in most of the frame is a cut, unless the frames before changed
# nearly as much.
CUT_CHANGE, CUT_SURPRISE = 10, 3
_GRID = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 5)] * 2), -1).reshape(-1, 2)
_OPPONENTS = np.array([[1, 0, 0.2], [-1, -1, 0.2], [0, 1, 0.2]], np.float32)
_LEAST_POINTS = 5
_ROUND_TRIP_PIXELS = 1.0
_SCENE_GRID = np.stack(np.meshgrid(*[np.linspace(0.04, 0.96, 10)] * 2), -1).reshape(-1, 2)


@dataclass(frozen=True)
class Glimpse:
    color: Image
    grey: Image
    size: Size
    """Of the full frame."""

    @classmethod
    def of(cls, image: Image) -> "Glimpse":
        size = size_of(image)
        small = min(size, fitted(size, _SMALL))
        # Reading every pixel of a large frame would cost more than quantizing it.
        double = cv2.resize(
            image, min(size, (2 * small[0], 2 * small[1])), interpolation=cv2.INTER_NEAREST
        )
        color = resized(np.asarray(double), small)
        return cls(color, np.asarray(cv2.cvtColor(color, cv2.COLOR_BGR2GRAY)), size)

    @property
    def scale(self) -> Box:
        return np.tile(np.divide(size_of(self.grey), self.size), 2)

    def thumbnail(self, box: Box | None = None) -> Image:
        part = self.color if box is None else boxes.cropped(self.color, box * self.scale)
        return resized(part, _THUMBNAIL)

    def colours(self, box: Box) -> np.ndarray:
        """What colours a box holds, wherever they are in it: quantiles of three opponent axes."""
        pixels = self.thumbnail(box).reshape(-1, 3)
        return np.sort(pixels @ _OPPONENTS, axis=0)


class Jolts:
    """Tells a sudden change from the changes that came just before it."""

    def __init__(self, least: float) -> None:
        self._least, self._usual = least, 0.0

    def between(self, before: np.ndarray, after: np.ndarray) -> bool:
        return self.is_sudden(cv2.norm(before, after, cv2.NORM_L1) / before.size)

    def is_sudden(self, step: float) -> bool:
        sudden = step > max(self._least, CUT_SURPRISE * self._usual)
        self._usual += 0.4 * (min(step, max(2 * self._usual, self._least)) - self._usual)
        return sudden


def followed(box: Box, before: Glimpse, after: Glimpse) -> Box | None:
    """Median flow: the box moved with those of its points that can be followed there and back."""
    small = box * before.scale
    start = (small[:2] + _GRID * (small[2:] - small[:2])).astype(np.float32)
    start, end = _there_and_back(before, after, start)
    if len(start) < _LEAST_POINTS:
        return None
    shift: Box = np.tile(np.median(end - start, axis=0), 2)
    return box + shift / before.scale


def with_the_scenery(box: Box, before: Glimpse, after: Glimpse, hidden: list[Box]) -> Box:
    """Where a box that stood still is after the camera's pan and zoom."""
    points = _SCENE_GRID * before.size
    for other in hidden:
        points = points[((points < other[:2]) | (points > other[2:])).any(axis=1)]
    if len(points) < _LEAST_POINTS:
        return box
    start, end = _there_and_back(before, after, (points * before.scale[:2]).astype(np.float32))
    matrix = cv2.estimateAffinePartial2D(start, end)[0] if len(start) >= _LEAST_POINTS else None
    if matrix is None:
        return box
    corners = cv2.transform((box * before.scale).reshape(1, 2, 2), matrix)
    return np.asarray(corners.ravel() / before.scale)


def changed_areas(before: Glimpse, after: Glimpse) -> list[Box]:
    cells = change.changed(change.relief(before.grey), change.relief(after.grey))
    joined = cv2.dilate(cells.view(np.uint8), np.ones(change.WINDOW, np.uint8))
    areas = cv2.connectedComponentsWithStats(joined)[2][1:, :4].astype(float)
    areas[:, 2:] += areas[:, :2]
    return list(areas * np.tile(np.divide(after.size, cells.shape[::-1]), 2))


def _there_and_back(
    before: Glimpse, after: Glimpse, start: np.ndarray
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

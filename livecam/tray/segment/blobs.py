"""A connected patch of pixels, and its plain geometry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Doubles, Image


@dataclass(frozen=True, eq=False)
class Blob:
    left: int
    top: int
    mask: Image
    """0 or 1, cut to the blob."""
    ink: Image | None = None
    """For a drawn outline, the strokes that `mask` closes and fills."""

    @classmethod
    def cut(cls, mask: np.ndarray, left: int = 0, top: int = 0, ink: Image | None = None) -> "Blob":
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        window = np.s_[y : y + height, x : x + width]
        own = np.ascontiguousarray(mask[window]).view(np.uint8)
        return cls(left + x, top + y, own, None if ink is None else ink[window])

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.mask.shape
        return np.s_[self.top : self.top + height, self.left : self.left + width]

    @cached_property
    def area(self) -> int:
        return cv2.countNonZero(self.mask)

    @cached_property
    def _moments(self) -> dict[str, float]:
        return cv2.moments(self.mask)

    @property
    def centre(self) -> Doubles:
        """x and y within `mask`."""
        return np.array([self._moments[name] / self.area for name in ("m10", "m01")])

    @cached_property
    def spread(self) -> Doubles:
        """The covariance of x and y, each pixel being a square."""
        xx, xy, yy = (self._moments[name] / self.area for name in ("mu20", "mu11", "mu02"))
        return np.array([[xx + 1 / 12, xy], [xy, yy + 1 / 12]])

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """Where its own colour is: within the edge, whose pixels are partly background."""
        inner = self.eroded(1 + int(self.width / 40))
        return inner if inner.any() else self.eroded(0)

    def eroded(self, depth: int) -> NDArray[np.bool_]:
        own = np.ascontiguousarray(self.mask if self.ink is None else self.ink)
        return cv2.erode(own, np.ones((3, 3), np.uint8), iterations=depth, borderValue=0) > 0

    @cached_property
    def contours(self) -> Any:
        """Outer and inner ones, with OpenCV's hierarchy."""
        return cv2.findContours(self.mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)

    @cached_property
    def outline(self) -> Any:
        """Every pixel of the outer edge, in order, within `mask`."""
        return max(self.contours[0], key=lambda c: (cv2.contourArea(c), len(c)))

    def convex(self) -> "Blob":
        mask = cv2.fillConvexPoly(self.mask.copy(), self.hull, 1)
        return Blob(self.left, self.top, np.asarray(mask))

    def outline_at(self, zoom: float) -> Doubles:
        """Rows of x and y, in a picture that is this many times as large as its own."""
        corner = self.left + 0.5, self.top + 0.5
        return np.asarray(zoom * (self.outline[:, 0] + corner) - 0.5)

    @cached_property
    def hull(self) -> Any:
        return cv2.convexHull(self.outline)

    @cached_property
    def convex_area(self) -> int:
        """Pixels within the hull, by Pick's theorem."""
        corners = self.hull[:, 0]
        on_edge = np.gcd(*np.diff(corners, axis=0, append=corners[:1]).T).sum()
        return max(self.area, round(cv2.contourArea(self.hull) + on_edge / 2 + 1))

    @cached_property
    def width(self) -> float:
        """Of the narrowest rectangle around it."""
        return float(min(cv2.minAreaRect(self.hull)[1]) + 1)

    @cached_property
    def dent(self) -> float:
        """The depth of the deepest hollow in its outline, in pixels."""
        corners = np.sort(cv2.convexHull(self.outline, returnPoints=False), axis=0)
        hollows = cv2.convexityDefects(self.outline, corners) if len(corners) > 2 else None
        return 0.0 if hollows is None else float(hollows[..., 3].max() / 256)


def usual_area(blobs: list[Blob], rank: float = 0.5) -> int:
    """Of the blob that the pixel of this rank belongs to, smallest first. Specks weigh little."""
    areas = np.sort([blob.area for blob in blobs] or [0])
    return int(areas[np.searchsorted(areas.cumsum(), rank * areas.sum())])


def blobs_in(mask: Image, least_area: int = 1) -> list[Blob]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    return [
        Blob(x, y, (labels[y : y + height, x : x + width] == number).view(np.uint8))
        for number, (x, y, width, height, area) in enumerate(stats.tolist())
        if number and area >= least_area
    ]

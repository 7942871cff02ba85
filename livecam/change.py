"""Where a scene has changed, as against its light and its noise."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.images import Floats, Image, Size, fitted, resized, size_of

Mask = NDArray[np.bool_]

# A machine a twentieth of the frame wide covers about 10 x 6 cells.
GRID = 192, 192
LEAST_CELLS, WINDOW = 12, (5, 5)
LEAST_CONTRAST = 0.07
DARK_LEVEL = 45
"""A picture that is darker than this on average may hide a machine."""
# The offset keeps the noise of dark pixels from counting as contrast.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 24)
_SHADOW_CELLS = 9, 9
# Cameras write their clock along the top or the bottom. There, a change must be taller than that.
_OVER_A_CAPTION = np.ones((7, 1), np.uint8)
# A machine a tenth of the frame wide fills about 3 x 2 of these cells.
_COARSE, _LEAST_COARSE_CELLS = (32, 18), 3
_PLAIN_LEVELS, _NOISE_LEVELS = 20, 3
_LEAP_SHARE = 0.8


def grid_size(size: Size) -> Size:
    return min(size, fitted(size, GRID))


def relief(grey: Image) -> Floats:
    """Each cell's brightness over that around it, which sun and soft shadows leave as it is."""
    levels = cv2.LUT(resized(grey, grid_size(size_of(grey))), _LOGARITHM)
    return np.asarray(levels - cv2.blur(levels, _SHADOW_CELLS), np.float32)


def changed(before: Floats, after: Floats) -> Mask:
    """The cells of two reliefs that differ, leaving out specks and captions."""
    if before.shape != after.shape:
        return np.ones(after.shape, np.bool_)
    differs = (cv2.absdiff(before, after) > LEAST_CONTRAST).view(np.uint8)
    around = cv2.boxFilter(differs, -1, WINDOW, normalize=False, borderType=cv2.BORDER_CONSTANT)
    cells = (around >= LEAST_CELLS).view(np.uint8)
    if cells.any():
        band, tall = (
            max(1, len(cells) // 8),
            cv2.morphologyEx(cells, cv2.MORPH_OPEN, _OVER_A_CAPTION),
        )
        cells[:band], cells[-band:] = tall[:band], tall[-band:]
    return np.asarray(cells.view(np.bool_))


class ChangeWatch:
    """Compares with the last picture that differed, so that slow change adds up."""

    def __init__(self) -> None:
        self._reference = np.empty((0, 0), np.float32)

    def update(self, grey: Image) -> Mask:
        """Everything in the first picture is new."""
        latest = relief(grey)
        cells = changed(self._reference, latest)
        if cells.any():
            self._reference = latest
        return cells


class LeapWatch:
    """Tells a frame that does not follow on from the last: after a cut, or in a time-lapse.

    Where things move a little at a time, one step changes half as much as two. Where they leap,
    one step changes as much as two.
    """

    def __init__(self) -> None:
        self._distinct: list[Image] = []
        self._last: Image | None = None

    def update(self, grey: Image) -> bool:
        coarse = resized(grey, _COARSE)
        last, self._last = self._last, coarse
        if self._distinct and not _change(self._distinct[-1], coarse):
            return False
        earlier, self._distinct = self._distinct, [*self._distinct[-1:], coarse]
        if last is None:
            return False
        step = _change(last, coarse)
        return step > 0 and step >= _LEAP_SHARE * _change(earlier[0], coarse)


def _change(before: Image, after: Image) -> float:
    """The summed difference, or 0 if it is no more than noise."""
    levels = cv2.absdiff(before, after)
    plain = np.count_nonzero(levels > _PLAIN_LEVELS) >= _LEAST_COARSE_CELLS
    return float((levels.clip(_NOISE_LEVELS) - _NOISE_LEVELS).sum()) if plain else 0.0

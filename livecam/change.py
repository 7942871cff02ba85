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
# The offset keeps the noise of dark pixels from counting as contrast.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 24)
_SHADOW_CELLS = 9, 9
# Cameras write their clock along the top or the bottom. There, a change must be taller than that.
_OVER_A_CAPTION = np.ones((7, 1), np.uint8)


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

"""How a picture has changed: by how much, where, and whether it is a cut."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Floats, Image, resized, shrunk

Mask = NDArray[np.bool_]

# On this grid, a machine a twentieth of the frame wide covers about 10 x 6 cells.
GRID_CELLS = 192
WINDOW_CELLS = 5, 5
# The log of a ratio of brightness. Sensor noise stays below it once a cell has averaged it.
_LEAST_CONTRAST = 0.07
# The offset keeps the noise of dark pixels from counting as contrast.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 24)
# A change of this many levels in most of the frame is a cut, unless the frames before changed
# nearly as much.
CUT_LEVELS = 10
# A frame leaps when one step changes this share of what two do.
_LEAP_SHARE = 0.8


def thumbnail(image: Image) -> Image:
    """So small that noise has averaged out."""
    return resized(image, (16, 16))


def difference(before: np.ndarray, after: np.ndarray) -> float:
    """The mean, in levels."""
    return cv2.norm(before, after, cv2.NORM_L1) / before.size


def local_contrast(image: Image) -> Floats:
    """Each cell's brightness over that around it, which sun and soft shadows leave as it is."""
    levels = cv2.LUT(shrunk(image, GRID_CELLS), _LOGARITHM)
    return np.asarray(levels - cv2.blur(levels, (9, 9)), np.float32)


def changed(before: Floats, after: Floats, fine: bool = False) -> Mask:
    """The cells whose local contrast differs. Unless `fine`, specks and captions are left out."""
    if before.shape != after.shape:
        return np.ones(after.shape, np.bool_)
    differs = cv2.absdiff(before, after) > _LEAST_CONTRAST
    if fine:
        return np.asarray(differs)
    around = cv2.boxFilter(
        differs.view(np.uint8), -1, WINDOW_CELLS, normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    cells = (around >= 12).view(np.uint8)  # About half of the window.
    if cells.any():
        # Cameras write their clock along the top or the bottom. There, a change must be taller.
        band = max(1, len(cells) // 8)
        tall = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((7, 1), np.uint8))
        cells[:band], cells[-band:] = tall[:band], tall[-band:]
    return np.asarray(cells.view(np.bool_))


class ChangeDetector:
    """Compares with the last picture that differed, so that slow change adds up."""

    def __init__(self, fine: bool = False) -> None:
        self._fine = fine
        self._reference = np.empty((0, 0), np.float32)

    def update(self, image: Image) -> Mask:
        """Everything in the first picture is new."""
        latest = local_contrast(image)
        cells = changed(self._reference, latest, self._fine)
        if cells.any():
            self._reference = latest
        return cells


class CutDetector:
    """Tells a sudden change from the changes that came just before it."""

    def __init__(self, least_levels: float = CUT_LEVELS) -> None:
        self._least = least_levels
        self._usual = 0.0

    def is_cut(self, levels: float) -> bool:
        """Call it for each frame, with its change from the one before."""
        is_sudden = levels > max(self._least, 3 * self._usual)
        self._usual += 0.4 * (min(levels, max(2 * self._usual, self._least)) - self._usual)
        return is_sudden


class LeapDetector:
    """Tells a frame that does not follow on from the last, as in a time-lapse.

    Where things move a little at a time, one step changes half as much as two. Where they leap,
    one step changes as much as two.
    """

    def __init__(self) -> None:
        self._distinct: list[Image] = []
        self._last: Image | None = None

    def update(self, grey: Image) -> bool:
        coarse = resized(grey, (32, 18))  # A machine a tenth of the frame wide fills 3 x 2 cells.
        last, self._last = self._last, coarse
        if self._distinct and not _change_above_noise(self._distinct[-1], coarse):
            return False
        earlier = self._distinct
        self._distinct = [*earlier[-1:], coarse]
        if last is None:
            return False
        step = _change_above_noise(last, coarse)
        return step > 0 and step >= _LEAP_SHARE * _change_above_noise(earlier[0], coarse)


def _change_above_noise(before: Image, after: Image) -> float:
    """The summed difference, or 0 unless a few cells plainly differ."""
    levels = cv2.absdiff(before, after)
    if np.count_nonzero(levels > 20) < 3:
        return 0.0
    noise_levels = 3
    return float((levels.clip(noise_levels) - noise_levels).sum())

"""Whether a count can be trusted."""

from enum import StrEnum

import cv2
import numpy as np

from livecam.imaging.images import Doubles, Image
from livecam.tray.segment.instances import Instances
from livecam.tray.segment.network import chance

# Blurring by this part of an object's width takes most of a sharp edge's slope. If this share is
# left, the edge was blurred already.
_TRIAL_BLUR_SHARE, _KEPT_SLOPE_SHARE = 0.2, 0.7
_BLUR_CHANCE, _HEAP_CHANCE, _BUSY_CHANCE = 0.15, 0.1, 0.1
# An object is buried if others surround it, and it shows this little of the usual area.
_SURROUNDED_SHARE, _SHOWN_SHARE = 0.5, 0.7
# A smaller kind among a larger looks buried too, so the network must see some sign of a heap.
_SLIGHT_HEAP_CHANCE = 0.03
_BURIED_SHARE, _UNSURE_SHARE = 0.12, 0.15
_UNSURE_SCORE, _CLEAR_SCORE = 0.45, 0.6
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Doubt(StrEnum):
    HEAP = "the objects lie on top of each other"
    BLUR = "the picture is blurred"
    BACKGROUND = "the background is not plain"
    UNCLEAR = "many objects are hard to make out"


def doubt_about(found: Instances, counts: np.ndarray) -> Doubt | None:
    """`counts` says which of the objects are counted."""
    maps = found.maps
    if not counts.any() or found.scores[counts].max() < _CLEAR_SCORE:
        if (maps.busy > 0).mean() > _BUSY_CHANCE:
            return Doubt.BACKGROUND
        return Doubt.UNCLEAR if found.near_misses or counts.any() else None
    blur, heap, busy = (
        found.mean_of(chance(one))[counts].mean() for one in (maps.blur, maps.heap, maps.busy)
    )
    if blur > _BLUR_CHANCE or _kept_slope(found, counts) > _KEPT_SLOPE_SHARE:
        return Doubt.BLUR
    if busy > _BUSY_CHANCE:
        return Doubt.BACKGROUND
    are_many_buried = _buried(found, counts) > max(3, _BURIED_SHARE * counts.sum())
    if heap > (_SLIGHT_HEAP_CHANCE if are_many_buried else _HEAP_CHANCE):
        return Doubt.HEAP
    unsure = found.near_misses + np.count_nonzero(found.scores[counts] < _UNSURE_SCORE)
    return Doubt.UNCLEAR if unsure > max(2, _UNSURE_SHARE * counts.sum()) else None


def _kept_slope(found: Instances, counts: np.ndarray) -> float:
    covered = np.append(False, counts)[found.labels].view(np.uint8)
    rim = cv2.morphologyEx(covered, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    sigma = _TRIAL_BLUR_SHARE * found.usual_width(counts) / found.maps.cell_size.mean()

    def slope(image: Image) -> float:
        steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        return float(sum(cv2.mean(cv2.dilate(steps, _NEIGHBOURS), rim))) + 1e-6

    colors = found.maps.colors
    return slope(np.asarray(cv2.GaussianBlur(colors, (0, 0), sigma))) / slope(colors)


def _buried(found: Instances, counts: np.ndarray) -> int:
    """How many are partly hidden by others."""
    labels = found.labels.astype(np.float32)
    is_rim = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0
    is_inner = cv2.erode(found.maps.cover, _NEIGHBOURS) > 0
    rims: Doubles = found.mean_of(is_rim.astype(np.float32))
    is_surrounded = found.mean_of((is_rim & is_inner).astype(np.float32)) > _SURROUNDED_SHARE * rims
    is_part = found.areas < _SHOWN_SHARE * np.quantile(found.areas[counts], 0.7)
    return int(np.count_nonzero(is_surrounded & is_part & counts))

"""Pictures whose ground is one flat colour, such as scans, cut-outs and drawings. No network is
needed to see their outlines, whatever their shapes, but only to part objects that touch."""

import cv2
import numpy as np

from livecam.imaging.images import Image, shrunk
from livecam.tray.segment.blobs import Blob, blobs_in

_FLAT_LEVELS, _UNEVEN_SHARE = 8, 0.02
_LEAST_CONTRAST_LEVELS = 30
_SAMPLE_PIXELS = 256
# The network's pieces stand for a silhouette if it is this sure of them.
_SURE_SCORE = 0.65
_LEAST_COVERED_SHARE = 0.6
# Objects that touch leave a hollow of at least this part of one's width.
_NECK_SHARE = 0.15


def silhouettes_in(image: Image, least_area: int) -> list[Blob] | None:
    """None unless the ground is flat."""
    small = shrunk(image, _SAMPLE_PIXELS)
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    ground = np.median(border, axis=0)
    if (np.abs(border - ground).max(axis=1) <= _FLAT_LEVELS).mean() < 2 / 3:
        return None
    blue, green, red = cv2.split(cv2.absdiff(image, (*ground.tolist(), 0)))  # type: ignore[call-overload]
    contrast = cv2.max(cv2.max(blue, green), red)
    # An edge lies where the contrast is half of what it is close by.
    peaks = np.asarray(cv2.dilate(contrast, np.ones((5, 5), np.uint8)), np.uint8)
    level = np.maximum(peaks >> 1, _LEAST_CONTRAST_LEVELS)
    mask = (contrast > level).view(np.uint8)
    near = cv2.dilate(mask, np.ones((5, 5), np.uint8))
    rim = cv2.dilate(near, np.ones((5, 5), np.uint8)) > near
    # Shadows would show just outside the outlines, and uneven light further off.
    has_shadows = cv2.mean(contrast, rim.view(np.uint8))[0] > _FLAT_LEVELS
    if has_shadows or ((contrast > _FLAT_LEVELS) & (near == 0)).mean() > _UNEVEN_SHARE:
        return None
    return blobs_in(mask, least_area)


def parted(
    silhouettes: list[Blob], pieces: list[Blob], scores: list[float], shape: tuple[int, ...]
) -> list[Blob]:
    """Each silhouette as it is, or the network's `pieces` of it if it is several objects."""
    owners = np.zeros(shape[:2], np.int32)
    for number, blob in enumerate(silhouettes, 1):
        owners[blob.window][blob.mask > 0] = number
    within: list[list[int]] = [[] for _ in range(len(silhouettes) + 1)]
    for index, piece in enumerate(pieces):
        column, row = np.rint(piece.centre).astype(int)
        within[owners[piece.top + row, piece.left + column]].append(index)
    objects = []
    for blob, indices in zip(silhouettes, within[1:], strict=True):
        own = [pieces[index] for index in indices]
        if _is_several(blob, own, [scores[index] for index in indices]):
            objects += own
        else:
            objects.append(Blob(blob.left, blob.top, filled(blob.mask)))
    return objects


def filled(mask: Image) -> Image:
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(mask.copy(), outlines, -1, 1, cv2.FILLED))


def _is_several(blob: Blob, pieces: list[Blob], scores: list[float]) -> bool:
    if len(pieces) < 2:
        return False
    if len(pieces) > 6:  # More than any shape has points.
        return True
    has_a_neck = blob.dent > _NECK_SHARE * min(piece.width for piece in pieces)
    is_covered = sum(piece.area for piece in pieces) > _LEAST_COVERED_SHARE * blob.area
    return bool(has_a_neck and is_covered and np.mean(scores) > _SURE_SCORE)

"""Pictures whose ground is one flat colour, such as scans, cut-outs and drawings. No network is
needed to see their outlines, whatever their shapes, but only to part objects that touch without a
neck."""

import cv2
import numpy as np

from livecam.imaging.images import Doubles, Image, shrunk
from livecam.tray.segment.blobs import Blob, blobs_in
from livecam.tray.segment.necks import parted_at_necks

_FLAT_LEVELS, _UNEVEN_SHARE = 8, 0.02
_LEAST_CONTRAST_LEVELS = 30
_SAMPLE_PIXELS, _SMOOTHED_FROM_PIXELS = 256, 320
# The network's pieces stand for a silhouette if it is this sure of them.
_SURE_SCORE = 0.65
_LEAST_COVERED_SHARE = 0.6
# Objects that touch leave a hollow of at least this part of one's width.
_NECK_SHARE, _LEAST_DENT_PIXELS = 0.15, 1.3
_MOST_MARKINGS, _ON_TRAY_SHARE = 10, 0.05
_CARD_AREA_FACTOR, _CARD_SHARE = 8, 0.96


def silhouettes_in(image: Image, least_area: int) -> list[Blob] | None:
    """None unless the ground is flat."""
    small = shrunk(image, _SAMPLE_PIXELS)
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    ground = np.median(border, axis=0)
    if (np.abs(border - ground).max(axis=1) <= _FLAT_LEVELS).mean() < 2 / 3:
        return None
    blue, green, red = cv2.split(cv2.absdiff(image, (*ground.tolist(), 0)))  # type: ignore[call-overload]
    contrast = cv2.max(cv2.max(blue, green), red)
    if max(image.shape) > _SMOOTHED_FROM_PIXELS:  # Video and JPEG keep colour in coarser steps.
        contrast = cv2.GaussianBlur(contrast, (3, 3), 0)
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
    silhouettes: list[Blob], pieces: list[Blob], scores: list[float], image: Image
) -> list[Blob]:
    """Each silhouette's bodies, or the network's `pieces` of it if those are more."""
    # The smaller come last, so that each owns what lies in a larger one's hole.
    silhouettes = sorted(silhouettes, key=lambda blob: -blob.mask.size)
    owners = np.zeros(image.shape[:2], np.int32)
    for number, blob in enumerate(silhouettes, 1):
        owners[blob.window][filled(blob.mask) > 0] = number
    within: list[list[int]] = [[] for _ in range(len(silhouettes) + 1)]
    for index, piece in enumerate(pieces):
        column, row = np.rint(piece.centre).astype(int)
        within[owners[piece.top + row, piece.left + column]].append(index)
    usual = np.median([blob.area for blob in silhouettes])
    objects = []
    for blob, indices in zip(silhouettes, within[1:], strict=True):
        own = [pieces[index] for index in indices]
        if _is_a_tray(blob, [pieces[i] for i in indices if scores[i] > _SURE_SCORE], image):
            objects += own
            continue
        bodies = _bodies(blob)
        is_several = len(own) > len(bodies) and (
            len(own) == round(blob.area / usual)
            or _is_several(blob, own, [scores[i] for i in indices])
        )
        objects += own if is_several else bodies
    return objects


def cards_among(silhouettes: list[Blob]) -> list[Doubles]:
    """The corners of each rectangle that is far larger than the rest."""
    least = _CARD_AREA_FACTOR * np.median([blob.area for blob in silhouettes] or [0])
    cards = []
    for blob in (blob for blob in silhouettes if blob.area > least):
        rectangle = cv2.minAreaRect(blob.hull)
        if cv2.contourArea(blob.outline) > _CARD_SHARE * np.prod(rectangle[1]):
            cards.append(np.add(cv2.boxPoints(rectangle), (blob.left, blob.top)))
    return cards


def filled(mask: Image) -> Image:
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(mask.copy(), outlines, -1, 1, cv2.FILLED))


def _is_a_tray(blob: Blob, pieces: list[Blob], image: Image) -> bool:
    """Far smaller things of another colour lie on it."""
    small = [piece for piece in pieces if piece.area < _ON_TRAY_SHARE * blob.area]
    if len(small) < 2:
        return False
    floor = np.median(image[blob.window][::3, ::3][blob.mask[::3, ::3] > 0], axis=0)
    colors = np.array([cv2.mean(image[piece.window], piece.mask)[:3] for piece in small])
    return bool(np.median(np.abs(colors - floor).max(axis=1)) > _LEAST_CONTRAST_LEVELS)


def _bodies(blob: Blob) -> list[Blob]:
    """Holes in a convex thing are its markings. Otherwise they are gaps between things."""
    whole = Blob(blob.left, blob.top, filled(blob.mask))
    is_convex = whole.dent < max(_LEAST_DENT_PIXELS, _NECK_SHARE / 2 * whole.width)
    if is_convex and len(blob.contours[0]) <= _MOST_MARKINGS:
        return [whole]
    return [Blob(one.left, one.top, filled(one.mask)) for one in parted_at_necks(blob)]


def _is_several(blob: Blob, pieces: list[Blob], scores: list[float]) -> bool:
    has_a_neck = blob.dent > _NECK_SHARE * min(piece.width for piece in pieces)
    is_covered = sum(piece.area for piece in pieces) > _LEAST_COVERED_SHARE * blob.area
    return bool(has_a_neck and is_covered and np.mean(scores) > _SURE_SCORE)

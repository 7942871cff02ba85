"""From a picture to its objects, one blob each."""

import cv2
import numpy as np

from livecam.errors import SourceError
from livecam.imaging.images import Image, shrunk, size_of
from livecam.tray.segment import drawings
from livecam.tray.segment.blobs import Blob, blobs_in, usual_area
from livecam.tray.segment.foreground import Foreground, find_foreground
from livecam.tray.segment.splitting import separated

LEAST_AREA_PIXELS = 12
MOST_OBJECTS = 20_000
# Parts of the usual object's area: below the first is dust, and below the second too if most of
# the objects are of one size.
_DUST_SHARE, _CHIP_SHARE = 0.03, 0.2
# Within an edge's width of its outline, an object's contrast rises by this factor.
_RISE_FACTOR = 1.56
_SURROUNDINGS_FACTOR = 8
_TRAY_SHARE = 0.25
_INPAINTED_PIXELS = 96


def segment(image: Image, within_tray: bool = False) -> list[Blob]:
    """In reading order."""
    foreground = find_foreground(image)
    blobs = blobs_in(foreground.mask, LEAST_AREA_PIXELS)
    if len(blobs) > MOST_OBJECTS:
        raise SourceError(f"past the limit of {MOST_OBJECTS} objects; is the background plain?")
    blobs = _larger_than(
        _DUST_SHARE, [blob for blob in blobs if _has_an_edge(blob, foreground)], 0.1
    )
    if not blobs:
        return []
    if not within_tray and (inside := _on_a_tray(image, max(blobs, key=lambda b: b.convex_area))):
        return inside
    if len(blobs) < 2000 and drawings.is_drawing(blobs):
        blobs = drawings.drawn_shapes(blobs)
        typical = None
    else:
        blobs, typical = separated([_without_holes(blob, foreground) for blob in blobs])
    blobs = _larger_than(
        _CHIP_SHARE if typical else _DUST_SHARE, _without_surroundings(blobs, image)
    )
    band = max(1.0, float(np.median([len(blob.mask) for blob in blobs])))
    return sorted(blobs, key=lambda blob: ((blob.top + len(blob.mask) / 2) // band, blob.left))


def _on_a_tray(image: Image, largest: Blob) -> list[Blob]:
    """Where a whole tray or plate lies on a table, it is the largest object, and holds the rest."""
    large = largest.area > max(_TRAY_SHARE * image.size / 3, largest.convex_area / 3)
    smooth = cv2.arcLength(largest.outline, True) < 1.2 * cv2.arcLength(largest.hull, True)
    if not (large and smooth and largest.dent < 0.08 * largest.width):
        return []
    plate = np.zeros(image.shape[:2], np.uint8)
    cv2.fillConvexPoly(plate, largest.hull + np.array([largest.left, largest.top]), 255)
    rim = 2 * round(largest.width / 60) + 3
    outside = cv2.erode(plate, np.ones((rim, rim), np.uint8)) == 0
    # The table is painted over in the colours of the tray's edge.
    coarse = shrunk(image, _INPAINTED_PIXELS)
    hidden = shrunk(255 * outside.view(np.uint8), _INPAINTED_PIXELS)
    ground = cv2.resize(cv2.inpaint(coarse, hidden, 2, cv2.INPAINT_NS), size_of(image))
    found = segment(np.where(outside[..., None], ground, image).astype(np.uint8), within_tray=True)
    # The markings on one large object are few, and faint or ragged.
    level = np.median(coarse[hidden == 0], axis=0)
    bold = sum(
        blob.area > 0.88 * blob.convex_area
        and np.abs(cv2.mean(image[blob.window], blob.mask)[:3] - level).max() > 50
        for blob in found
    )
    return found if bold >= max(3, len(found) / 2) else []


def _larger_than(share: float, blobs: list[Blob], rank: float = 0.5) -> list[Blob]:
    usual = usual_area(blobs, rank)
    return [blob for blob in blobs if blob.area >= share * usual]


def _has_an_edge(blob: Blob, foreground: Foreground) -> bool:
    """Shadows, stains and glare fade out, so that their outline is where they meet the floor."""
    x, y = (blob.outline[:, 0] + (blob.left, blob.top)).T
    own = foreground.contrast[blob.window].max(where=blob.mask > 0, initial=0)
    nearby = np.minimum(foreground.peaks[y, x], own)
    return bool(np.count_nonzero(nearby > _RISE_FACTOR * foreground.floor) > 0.7 * len(nearby))


def _without_holes(blob: Blob, foreground: Foreground) -> Blob:
    """Highlights and markings are filled in, and gaps between objects are not."""
    holes = [contour for contour in blob.contours[0] if contour is not blob.outline]
    if not holes:
        return blob
    whole = Blob(blob.left, blob.top, drawings.filled(blob.mask))
    if whole.dent < 0.05 * whole.width and len(holes) < 10:
        return whole
    contrast = foreground.contrast[blob.window]
    mask = blob.mask.copy()
    for hole in blobs_in(whole.mask - blob.mask):
        faintest = contrast[hole.window].min(where=hole.mask > 0, initial=255)
        if (faintest > 2 * foreground.floor and hole.area > 4) or _is_round(hole):
            mask[hole.window] |= hole.mask
    return Blob(blob.left, blob.top, mask)


def _is_round(hole: Blob) -> bool:
    """A gap between convex things has sharp corners."""
    return hole.area > max(20, 2.2 * (cv2.minEnclosingCircle(hole.hull)[1] + 0.5) ** 2)


def _without_surroundings(blobs: list[Blob], image: Image) -> list[Blob]:
    """The tray's rim, the table beyond it, or a hand."""
    usual = np.median([blob.area for blob in blobs])
    kept = [b for b in blobs if not (at_edge(b, image) and b.area > _SURROUNDINGS_FACTOR * usual)]
    return kept if len(kept) >= 3 else blobs


def at_edge(blob: Blob, image: Image) -> bool:
    rows, columns = blob.window
    return 0 in (blob.left, blob.top) or any(np.equal((columns.stop, rows.stop), size_of(image)))

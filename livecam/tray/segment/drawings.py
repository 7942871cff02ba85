"""Shapes drawn with a pen: strokes are gathered, closed and filled."""

import cv2
import numpy as np

from livecam.imaging.images import Image, shrunk, size_of
from livecam.tray.segment.blobs import Blob, blobs_in, usual_area
from livecam.tray.segment.silhouettes import filled

# A stroke is this many times as long as it is wide, and runs smoothly for this many widths.
_SLENDER_WIDTHS, _SMOOTH_WIDTHS = 17, 2.4
_PAPER_PIXELS = 96
_MOST_STROKES = 2000
# A stroke with less than this part of the usual one's area is a speck.
_SPECK_SHARE = 0.03
# Strokes nearer than this part of the larger one's size belong together.
_GAP_SHARE = 0.3


def is_drawing(blobs: list[Blob]) -> bool:
    largest = sorted(blobs, key=lambda blob: -blob.area)[:8]
    return sum(b.area for b in largest if _is_stroke(b)) > 0.5 * sum(b.area for b in largest)


def _is_stroke(blob: Blob) -> bool:
    """A chain of grains is slender too, but its outline turns at every grain."""
    contours = blob.contours[0]
    edge = sum(cv2.arcLength(contour, True) for contour in contours) + 4
    width = 2 * blob.area / edge
    turns = sum(len(cv2.approxPolyDP(c, max(1.0, 0.35 * width), True)) for c in contours)
    return bool(edge / 2 > _SLENDER_WIDTHS * width and edge / turns > _SMOOTH_WIDTHS * width)


def drawn_shapes(strokes: list[Blob]) -> list[Blob]:
    from scipy.sparse.csgraph import connected_components

    least = _SPECK_SHARE * usual_area(strokes, 0.1)
    strokes = [stroke for stroke in strokes if stroke.area >= least][:_MOST_STROKES]
    starts = np.array([(stroke.top, stroke.left) for stroke in strokes])
    sizes = np.array([stroke.mask.shape for stroke in strokes])
    gaps = np.maximum(starts[:, None] - (starts + sizes), starts - (starts + sizes)[:, None]).max(
        axis=2
    )
    # A stroke that encloses something is a shape by itself, and takes only what overlaps it.
    is_open = [len(stroke.contours[0]) == 1 for stroke in strokes]
    reach = np.where(is_open, _GAP_SHARE * sizes.max(axis=1), 0)
    count, owners = connected_components(gaps <= np.maximum(reach, reach[:, None]))
    return [_shape([strokes[i] for i in np.flatnonzero(owners == n)]) for n in range(count)]


def strokes_on_paper(image: Image) -> list[Blob]:
    """Ink is thin, so a median shows the paper, however that is lit."""
    paper = cv2.resize(cv2.medianBlur(shrunk(image, _PAPER_PIXELS), 81), size_of(image))
    contrast = cv2.absdiff(image, paper).max(axis=2)
    ink = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[1]
    return blobs_in(np.asarray(ink), 12)


def _shape(strokes: list[Blob]) -> Blob:
    left, top = min(s.left for s in strokes), min(s.top for s in strokes)
    bottom, right = (max(s.window[axis].stop for s in strokes) for axis in (0, 1))
    ink = np.zeros((bottom - top, right - left), np.uint8)
    for stroke in strokes:
        ink[Blob(stroke.left - left, stroke.top - top, stroke.mask).window] |= stroke.mask
    return Blob.cut(_closed(ink), left, top, ink)


def _closed(ink: Image) -> Image:
    """Thickened until it encloses about as much as it ever will, filled, and thinned again."""
    margin = max(ink.shape) // 4 + 2
    distance = cv2.distanceTransform(1 - np.pad(ink, margin), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    closings = []
    for radius in max(ink.shape) * np.array([0, 0.03, 0.06, 0.1, 0.16, 0.24]):
        thick = filled((distance <= radius).view(np.uint8))
        depth = cv2.distanceTransform(thick, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        closings.append((depth > radius)[margin:-margin, margin:-margin].view(np.uint8) | ink)
    most = closings[-1].sum()
    whole = (c for c in closings if c.sum() > 0.75 * most and cv2.connectedComponents(c)[0] == 2)
    closed = next(whole, None)
    if closed is None or most < 1.3 * ink.sum():
        return np.asarray(cv2.fillConvexPoly(ink.copy(), cv2.convexHull(cv2.findNonZero(ink)), 1))
    return np.asarray(closed)

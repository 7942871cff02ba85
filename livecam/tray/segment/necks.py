"""Parting a silhouette where it is narrow."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Floats
from livecam.runtime.jit import kernel
from livecam.tray.segment.blobs import Blob

# A neck is narrower than the smaller of two bodies by this part of it, and by this many pixels.
_NECK_SHARE, _LEAST_NECK_PIXELS = 0.22, 0.6


def parted_at_necks(blob: Blob) -> list[Blob]:
    depth = cv2.distanceTransform(np.pad(blob.mask, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth = np.asarray(cv2.GaussianBlur(depth, (3, 3), 0) * (depth > 0), np.float32)
    inside = np.flatnonzero(depth)
    order = inside[np.argsort(-depth.ravel()[inside], kind="stable")]
    return _pieces(blob, _basins(depth, order)[1:-1, 1:-1])


def _pieces(blob: Blob, labels: NDArray[np.int32]) -> list[Blob]:
    """`labels` is 0 outside."""
    from scipy.ndimage import find_objects

    return [
        Blob(blob.left + at[1].start, blob.top + at[0].start, (labels[at] == label).view(np.uint8))
        for label, at in enumerate(find_objects(labels), 1)
        if at
    ]


@kernel
def _basins(depth: Floats, order: NDArray[np.int64]) -> NDArray[np.int32]:
    """A watershed from the deepest pixel outwards. Basins that meet at no real neck are one."""
    width = depth.shape[1]
    values = depth.reshape(-1)
    labels = np.zeros(len(values), np.int32)
    parents = np.arange(len(order) + 1)
    peaks = np.zeros(len(order) + 1)
    count = 0
    for at in order:
        steepest = np.float32(0)
        for step in (-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1):
            other = _root(parents, labels[at + step])
            own = _root(parents, labels[at])
            if other and own and other != own:
                lower, higher = (own, other) if peaks[own] < peaks[other] else (other, own)
                if peaks[lower] - values[at] < max(_LEAST_NECK_PIXELS, _NECK_SHARE * peaks[lower]):
                    parents[lower] = higher
            if other and values[at + step] > steepest:
                steepest = values[at + step]
                labels[at] = other
        if not labels[at]:
            count += 1
            labels[at] = count
            peaks[count] = values[at]
    for at in order:
        labels[at] = _root(parents, labels[at])
    return labels.reshape(depth.shape)


@kernel
def _root(parents_io: NDArray[np.int64], label: int) -> int:
    while parents_io[label] != label:
        parents_io[label] = parents_io[parents_io[label]]
        label = parents_io[label]
    return label

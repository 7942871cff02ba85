"""Canny edges and Harris corners."""

import cv2
import numpy as np

from livecam.frame import Frame
from livecam.images import Floats, Image, grey_within, size_of

_EDGE_SIDE, _CORNER_SIDE, _PICTURE_SIDE = 1280, 640, 2560
_EDGE_THRESHOLDS = 40, 110
MOST_CORNERS = 300
# Of the strongest corner's response; and a floor, or a blank wall's noise would be all corners.
_CORNER_QUALITY, _LEAST_RESPONSE = 0.005, 2e-6


def edges(frame: Frame) -> Image:
    grey = grey_within(frame.image, _PICTURE_SIDE if frame.picture else _EDGE_SIDE)
    return np.asarray(cv2.Canny(cv2.GaussianBlur(grey, (5, 5), 0), *_EDGE_THRESHOLDS))


def corners(frame: Frame) -> Floats:
    grey = grey_within(frame.image, _PICTURE_SIDE if frame.picture else _CORNER_SIDE)
    points, responses = cv2.goodFeaturesToTrackWithQuality(
        grey, MOST_CORNERS, _CORNER_QUALITY, max(grey.shape) / 100, None, useHarrisDetector=True
    )  # type: ignore[call-overload]
    if points is None:
        return np.empty((0, 2), np.float32)
    scale = np.divide(size_of(frame.image), size_of(grey))
    return np.asarray((points[responses.ravel() > _LEAST_RESPONSE, 0] + 0.5) * scale, np.float32)

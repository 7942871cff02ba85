"""What `--effect` finds in a frame: edges, corners, faces, or the objects on a tray."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from livecam.effects import faces
from livecam.frame import Frame
from livecam.imaging.images import Floats, Image, grey_within, size_of
from livecam.options import Effect, PipelineOptions
from livecam.result import Marks

MOST_CORNERS = 300
# A corner has this share of the strongest one's response, and this much at least: without a floor,
# a blank wall's noise would be all corners.
_CORNER_SHARE = 0.005
_LEAST_RESPONSE = 2e-6


class Effects:
    def __init__(self, options: PipelineOptions, background: bool) -> None:
        self._options = options
        self._background = background
        wanted = [Effect(name) for name in options.effects]
        if options.tray_model:
            wanted.append(Effect.TRAY)
        self._finders = {effect: self._finder(effect) for effect in wanted}

    def toggle(self, effect: Effect) -> None:
        if not self._finders.pop(effect, None):
            self._finders[effect] = self._finder(effect)

    def find(self, frame: Frame) -> Marks | None:
        found = {effect.value: find(frame) for effect, find in self._finders.items()}
        return Marks(**found) if found else None

    def _finder(self, effect: Effect) -> Callable[[Frame], Any]:
        if effect == Effect.TRAY:
            from livecam.tray.counting import LiveCounter

            return LiveCounter(self._options, self._background).update
        if effect == Effect.FACES:
            return faces.FaceFollower(self._background).update
        return edges if effect == Effect.EDGES else corners


def edges(frame: Frame) -> Image:
    grey = grey_within(frame.image, 2560 if frame.picture else 1280)
    return np.asarray(cv2.Canny(cv2.GaussianBlur(grey, (5, 5), 0), threshold1=40, threshold2=110))


def corners(frame: Frame) -> Floats:
    grey = grey_within(frame.image, 2560 if frame.picture else 640)
    points, responses = cv2.goodFeaturesToTrackWithQuality(
        grey, MOST_CORNERS, _CORNER_SHARE, max(grey.shape) / 100, None, useHarrisDetector=True
    )  # type: ignore[call-overload]
    if points is None:
        return np.empty((0, 2), np.float32)
    scale = np.divide(size_of(frame.image), size_of(grey))
    return np.asarray((points[responses.ravel() > _LEAST_RESPONSE, 0] + 0.5) * scale, np.float32)

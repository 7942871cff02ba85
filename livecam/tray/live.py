"""`--effect tray`."""

import math
from typing import Any

import cv2
import numpy as np

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.images import Image, shrunk
from livecam.threads import Sideline
from livecam.tray.counting import Sorter
from livecam.tray.tally import Tally

# Seconds between counts while things keep moving.
INTERVAL = 0.1
# In a copy this small, noise has averaged out, and a grain that moves still changes a pixel.
_GLANCE_SIDE, _LEAST_CHANGE = 320, 16


class TrayWatcher:
    """Counts again when the tray has changed; in the `background`, without holding a frame back."""

    def __init__(self, background: bool, **options: Any) -> None:
        self._sorter, self._sideline = Sorter(**options), Sideline[Tally]("tray", background)
        self._tally, self._shape = Tally([]), tuple[int, ...]()
        self._counted: Image | None = None
        self._due = -math.inf

    def update(self, frame: Frame) -> Tally:
        if frame.picture:
            return self._count(frame)
        if frame.jumped or frame.image.shape != self._shape:
            self._tally, self._shape, self._counted = Tally([]), frame.image.shape, None
            self._sideline.discard()
            self._due = -math.inf
            if not frame.arrived:  # A file may be paused, so no later frame would bring the count.
                self._counted = shrunk(frame.image, _GLANCE_SIDE)
                self._tally = self._count(frame)
        self._tally = self._sideline.take() or self._tally
        if frame.time >= self._due - 1e-3 and not self._sideline.busy:
            self._count_if_changed(frame)
        return self._tally

    def _count_if_changed(self, frame: Frame) -> None:
        glance = np.array(shrunk(frame.image, _GLANCE_SIDE))
        if self._counted is None or cv2.norm(glance, self._counted, cv2.NORM_INF) > _LEAST_CHANGE:
            self._counted, self._due = glance, frame.time + INTERVAL
            self._sideline.start(self._count, frame)
            self._tally = self._sideline.take() or self._tally

    def _count(self, frame: Frame) -> Tally:
        try:
            return self._sorter.count(frame.image)
        except SourceError:  # The camera is not on a tray just now.
            return Tally([])

"""A box's way through time, kept as few points as draw it well."""

import numpy as np

from livecam import boxes
from livecam.boxes import Box
from livecam.images import Doubles
from livecam.machines.tracking.visit import boxes_along

TOLERANCE = 0.02
"""Of the box's size."""
_MOST_PENDING = 32


class PathBuilder:
    def __init__(self, time: float, box: Box) -> None:
        self._kept = [np.array([time, *box])]
        self._pending: list[Doubles] = []
        """Since the last kept point. A straight line from there explains them all."""

    @property
    def last(self) -> Doubles:
        return (self._pending or self._kept)[-1]

    def add(self, time: float, box: Box) -> None:
        if time <= self.last[0]:
            return
        point = np.array([time, *box])
        if self._pending:
            between = np.array(self._pending)
            line = boxes_along(np.array([self._kept[-1], point]), between[:, 0])
            if np.abs(line - between[:, 1:]).max() > TOLERANCE * boxes.extent(box).max():
                self._kept.append(self._pending[-1])
                self._pending = []
        if len(self._pending) > _MOST_PENDING:
            del self._pending[::2]
        self._pending.append(point)

    def forget_before(self, time: float) -> None:
        """All but the first point, which is when it began."""
        while len(self._kept) > 2 and self._kept[2][0] < time:
            del self._kept[1]

    def points(self) -> Doubles:
        return np.array(self._kept + self._pending[-1:])

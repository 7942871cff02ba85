"""The one motion model: a Kalman filter on timestamps, for a box that moves at a steady speed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from livecam.imaging import boxes
from livecam.imaging.boxes import Box
from livecam.imaging.images import Doubles, Size

# Standard deviations, in shares of the box's own size. Those of change are for one second.
DETECTION_ERROR = 0.1
RESHAPING = 0.12
ACCELERATION = 0.15
FLOW_DRIFT = 0.2
# A fast machine changes its speed by more: by this share of it within the time of crossing itself.
SPEED_CHANGE = 0.3
# A new machine may be crossing this share of the frame, or its own length, in a second.
UNKNOWN_SPEED = 0.35
_PARKED_SPEED = 0.06  # In its own lengths a second.
# Optical flow measures the speed over about this many seconds.
_FLOW_SECONDS = 0.3
# A side that is this near the frame's edge is where the frame cuts the machine off.
_EDGE_SHARE = 0.02
_VELOCITY_TO_SIDES = np.tile(np.eye(2), (2, 1))  # Which part of the velocity moves each side.


@dataclass(frozen=True, eq=False)
class Motion:
    state: Doubles
    """Left, top, right and bottom, then the velocity across and down."""
    covariance: Doubles
    frame: Size

    @classmethod
    def starting(cls, box: Box, frame: Size, time_lapse: float = 1.0) -> "Motion":
        """`time_lapse` is how many times as fast as life the footage runs."""
        size = _size(box)
        speed = time_lapse * max(size, UNKNOWN_SPEED * max(frame))
        deviations = np.array([*[DETECTION_ERROR * size] * 4, speed, speed / 2])
        return cls(np.array([*box, 0.0, 0.0]), np.diag(deviations**2), frame)

    @classmethod
    def along(cls, path: Doubles, frame: Size, time_lapse: float = 1.0) -> "Motion":
        """After following rows of a time and a box."""
        motion = cls.starting(path[0, 1:], frame, time_lapse)
        for seconds, box in zip(np.diff(path[:, 0]), path[1:, 1:], strict=True):
            motion = motion.predicted(seconds, time_lapse).corrected(box)
        return motion

    @property
    def box(self) -> Box:
        return self.state[:4]

    @property
    def velocity(self) -> Doubles:
        return self.state[4:]

    @property
    def speed(self) -> float:
        """In its own lengths a second."""
        return float(np.hypot(*self.velocity) / _size(self.box))

    @property
    def share_in_view(self) -> float:
        return boxes.area(boxes.clipped(self.box, self.frame)) / max(boxes.area(self.box), 1)

    def keeps_pace_with(self, other: "Motion") -> bool:
        difference = np.hypot(*(self.velocity - other.velocity))
        return other.speed > _PARKED_SPEED and bool(difference < np.hypot(*other.velocity) / 2)

    def reversed(self) -> "Motion":
        """With time running the other way."""
        signs = np.array([1, 1, 1, 1, -1, -1])
        return Motion(signs * self.state, self.covariance * np.outer(signs, signs), self.frame)

    def predicted(self, seconds: float, time_lapse: float = 1.0) -> "Motion":
        step = np.eye(6)
        step[:4, 4:] = seconds * _VELOCITY_TO_SIDES
        size = _size(self.box)
        rate = size**2 * (ACCELERATION**2 * time_lapse**3 + SPEED_CHANGE**2 * self.speed**3)
        pushes = np.vstack([_VELOCITY_TO_SIDES * seconds / 2, np.eye(2)])
        noise = rate * seconds * pushes @ pushes.T
        noise[:4, :4] += rate * seconds**3 / 12 * _VELOCITY_TO_SIDES @ _VELOCITY_TO_SIDES.T
        noise[:4, :4] += (RESHAPING * size) ** 2 * seconds * time_lapse * np.eye(4)
        return Motion(step @ self.state, step @ self.covariance @ step.T + noise, self.frame)

    def shifted(self, shift: Doubles, seconds: float) -> "Motion":
        """In place of a prediction, where optical flow has seen how far it went."""
        size = _size(self.box)
        share = min(1, seconds / _FLOW_SECONDS)
        velocity = self.velocity + share * (shift / max(seconds, 1e-3) - self.velocity)
        covariance = np.zeros((6, 6))
        drift = FLOW_DRIFT**2 * _VELOCITY_TO_SIDES @ _VELOCITY_TO_SIDES.T + RESHAPING**2 * np.eye(4)
        covariance[:4, :4] = self.covariance[:4, :4] + size**2 * seconds * drift
        covariance[4:, 4:] = (1 - share) * self.covariance[4:, 4:]
        covariance[4:, 4:] += share * (FLOW_DRIFT * size) ** 2 * np.eye(2)
        return Motion(
            np.array([*(self.box + _VELOCITY_TO_SIDES @ shift), *velocity]), covariance, self.frame
        )

    def surprise(self, box: Box) -> float:
        """Half the squared Mahalanobis distance of a detection."""
        spread = self._covariance_at_edges(box)[:4, :4] + self._detection_noise(box)
        return _half_square(box - self.box, spread)

    def surprise_at(self, other: "Motion") -> float:
        """The same for another estimate of the same moment, velocity and all."""
        return _half_square(
            other.state - self.state, self._covariance_at_edges(other.box) + other.covariance
        )

    def corrected(self, box: Box) -> "Motion":
        covariance = self._covariance_at_edges(box)
        spread = covariance[:4, :4] + self._detection_noise(box)
        gain = np.linalg.solve(spread, covariance[:4]).T
        state = self.state + gain @ (box - self.box)
        return Motion(state, covariance - gain @ covariance[:4], self.frame)

    def _detection_noise(self, box: Box) -> Doubles:
        return (DETECTION_ERROR * max(_size(box), _size(self.box))) ** 2 * np.eye(4)

    def _covariance_at_edges(self, box: Box) -> Doubles:
        """A side at the frame's edge, now or before, says little about the machine's own."""
        cut = cut_sides(box, self.frame) | cut_sides(self.box, self.frame)
        slack = max(_size(box), _size(self.box)) ** 2 * cut
        return np.asarray(self.covariance + np.diag([*slack, 0, 0]))


def cut_sides(sides: Doubles, frame: Size) -> NDArray[np.bool_]:
    """Of a box, or of each row of boxes: where the frame may cut the machine off."""
    inwards = np.array([1, 1, -1, -1]) * (sides - [0, 0, *frame])
    return np.asarray(inwards < _EDGE_SHARE * max(frame))


def _size(box: Box) -> float:
    return float(max(box[2] - box[0], box[3] - box[1], 1))


def _half_square(difference: Doubles, covariance: Doubles) -> float:
    return float(difference @ np.linalg.solve(covariance, difference) / 2)

"""From the network's maps to single objects: each cell votes for the middle of its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Doubles, Floats
from livecam.runtime.jit import kernel
from livecam.tray.segment.network import Maps, chance

Labels = NDArray[np.int32]

SURE_CHANCE = 0.42
"""A middle with this chance is counted."""
_LEAST_CHANCE = 0.25
# Two middles are of one object if they vote for places that are this many radii apart.
_SAME_OBJECT_RADII = 0.8
# A cell belongs to no object if its vote misses every middle by more radii than this.
_FARTHEST_VOTE_RADII = 1.5


@dataclass(frozen=True, eq=False)
class Instances:
    maps: Maps
    labels: Labels
    """For each cell: 0, or its object's number from 1."""
    middles: Doubles
    """Rows of x and y, in cells."""
    scores: Floats
    near_misses: int
    """Places where there may be another."""

    def __len__(self) -> int:
        return len(self.middles)

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        """In cells."""
        return np.bincount(self.labels.ravel(), minlength=len(self) + 1)[1:]

    @cached_property
    def widths(self) -> Doubles:
        """In the picture's pixels."""
        return np.asarray(
            2 * np.exp(self.mean_of(self.maps.log_radius)) * self.maps.cell_size.mean()
        )

    @property
    def places(self) -> Doubles:
        """The middles, in the picture's pixels."""
        return np.asarray((self.middles + 0.5) * self.maps.cell_size + self.maps.window[:2])

    def usual_width(self, chosen: NDArray[np.bool_]) -> float:
        """Of the smaller kind, if there are several. Specks weigh little. It is 0 for none."""
        if not chosen.any():
            return 0.0
        weights = self.areas[chosen] * self.scores[chosen] ** 2
        return float(np.quantile(self.widths[chosen], 0.3, weights=weights, method="inverted_cdf"))

    def joined(self, groups: Labels) -> "Instances":
        """`groups` has a number for each object. Those with the same become the surest of them."""
        _, first, owners = np.unique(groups, return_index=True, return_inverse=True)
        labels = np.append(0, owners + 1).astype(np.int32)[self.labels]
        return replace(self, labels=labels, middles=self.middles[first], scores=self.scores[first])

    def mean_of(self, values: Floats) -> Doubles:
        """For each object."""
        totals = np.bincount(self.labels.ravel(), values.ravel(), len(self) + 1)[1:]
        return np.asarray(totals / np.maximum(self.areas, 1))


def instances_in(maps: Maps) -> Instances:
    centre = chance(maps.centre)
    is_peak = (centre >= cv2.dilate(centre, np.ones((3, 3), np.uint8))) & (centre > _LEAST_CHANCE)
    peaks = np.argwhere(is_peak & (maps.cover > -1))
    peaks = peaks[np.argsort(-centre[tuple(peaks.T)], kind="stable")]
    radius = np.exp(maps.log_radius.clip(-1, 5))
    rows, columns = np.indices(centre.shape, np.float32)
    votes = np.dstack([columns + maps.right * radius, rows + maps.down * radius])
    peaks = peaks[_are_distinct(peaks, votes, radius)]
    scores = centre[tuple(peaks.T)]
    sure = peaks[scores >= SURE_CHANCE]
    middles = votes[tuple(sure.T)].astype(float)
    labels = _nearest_middles(middles, radius[tuple(sure.T)], votes, maps.cover > 0)
    labels[tuple(sure.T)] = np.arange(1, len(sure) + 1)
    return Instances(maps, labels, middles, scores[: len(sure)], len(peaks) - len(sure))


@kernel
def _are_distinct(peaks: NDArray[np.int64], votes: Floats, radius: Floats) -> NDArray[np.bool_]:
    """The peaks come the highest first."""
    height, width = radius.shape
    claimed = np.zeros((height, width), np.bool_)
    distinct = np.zeros(len(peaks), np.bool_)
    for number, (row, column) in enumerate(peaks):
        x, y = votes[row, column]
        if claimed[min(max(round(y), 0), height - 1), min(max(round(x), 0), width - 1)]:
            continue
        distinct[number] = True
        reach = max(_SAME_OBJECT_RADII * radius[row, column], 0.75)
        for down in range(max(0, int(y - reach)), min(height, int(y + reach) + 2)):
            for across in range(max(0, int(x - reach)), min(width, int(x + reach) + 2)):
                claimed[down, across] |= (across - x) ** 2 + (down - y) ** 2 <= reach * reach
    return distinct


@kernel
def _nearest_middles(
    middles: Doubles, radii: Floats, votes: Floats, covered: NDArray[np.bool_]
) -> Labels:
    height, width = covered.shape
    owners = np.zeros((height, width), np.int32)
    distances = np.full((height, width), 1e9)
    for number, (x, y) in enumerate(middles):
        reach = _FARTHEST_VOTE_RADII * radii[number] + 1
        for row in range(max(0, int(y - reach)), min(height, int(y + reach) + 2)):
            for column in range(max(0, int(x - reach)), min(width, int(x + reach) + 2)):
                distance = (column - x) ** 2 + (row - y) ** 2
                if distance < min(distances[row, column], reach * reach):
                    distances[row, column] = distance
                    owners[row, column] = number + 1
    labels = np.zeros((height, width), np.int32)
    for row in range(height):
        for column in range(width):
            if covered[row, column]:
                # The tip of a long object aims badly, so its vote is passed on by a nearer cell.
                down, across = row, column
                for _ in range(2):
                    x, y = votes[down, across]
                    down = min(max(round(y), 0), height - 1)
                    across = min(max(round(x), 0), width - 1)
                    if owners[down, across] or not covered[down, across]:
                        break
                labels[row, column] = owners[down, across]
    return labels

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

# A middle is counted from this chance on, unless the objects' size speaks against that.
_EVEN_CHANCE = 0.42
_LEAST_CHANCE, _UNSURE_CHANCE, _SURE_CHANCE = 0.14, 0.3, 0.6
# The network's word on a middle counts this many times, against the size of its clump.
_NETWORK_WEIGHT = 3.0
_LEAST_TYPICAL = 6
# However alike the objects are, one's area is this uncertain, and a whole clump's this.
_LEAST_SPREAD_SHARE, _CLUMP_SPREAD_SHARE = 0.1, 0.04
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
        said = 2 * np.exp(self.mean_of(self.maps.log_radius))
        return np.asarray(np.minimum(said, np.sqrt(self.areas)) * self.maps.cell_size.mean())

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

    def only(self, chosen: NDArray[np.bool_]) -> "Instances":
        labels = np.append(0, np.where(chosen, chosen.cumsum(), 0)).astype(np.int32)[self.labels]
        return replace(
            self, labels=labels, middles=self.middles[chosen], scores=self.scores[chosen]
        )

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

    def with_peaks(chosen: NDArray[np.bool_]) -> Instances:
        own = tuple(peaks[chosen].T)
        middles = votes[own].astype(float)
        labels = _nearest_middles(middles, radius[own], votes, maps.cover > 0)
        labels[own] = np.arange(1, len(middles) + 1)
        near_misses = np.count_nonzero(scores[~chosen] > _UNSURE_CHANCE)
        return Instances(maps, labels, middles, scores[chosen], int(near_misses))

    first = with_peaks(scores >= _EVEN_CHANCE)
    typical = first.areas[first.scores > _SURE_CHANCE]
    if len(typical) < _LEAST_TYPICAL:
        return first
    return with_peaks(_by_size(maps, peaks, scores, typical))


def _by_size(
    maps: Maps, peaks: NDArray[np.int64], scores: Floats, typical: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Each clump gets the likeliest number of its peaks, given the network's word on them and the
    area of the picture's clear objects. Grains that lie side by side have faint peaks."""
    _, clumps, stats, _ = cv2.connectedComponentsWithStats((maps.cover > 0).view(np.uint8))
    low, usual, high = np.quantile(typical, [0.1, 0.5, 0.9])
    spread = (high - low) / 2.56 + _LEAST_SPREAD_SHARE * usual
    odds = _NETWORK_WEIGHT * np.log(scores / (1.001 - scores) * (1 / _EVEN_CHANCE - 1))
    owners = clumps[tuple(peaks.T)]
    order = np.argsort(owners, kind="stable")
    chosen = np.zeros(len(peaks), np.bool_)
    for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        area = stats[owners[own[0]], cv2.CC_STAT_AREA]
        if owners[own[0]] == 0 or scores[own[-1]] > _SURE_CHANCE:
            chosen[own] = scores[own] > _SURE_CHANCE
            continue
        counts = np.arange(len(own) + 1)
        variance = spread**2 * counts.clip(1) + (_CLUMP_SPREAD_SHARE * area) ** 2
        # Student's distribution, since a clump may hold something else.
        misfit = 2.5 * np.log1p((area - counts * usual) ** 2 / variance / 4)
        chosen[own[: np.argmax(np.append(0, odds[own].cumsum()) - misfit)]] = True
    return chosen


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

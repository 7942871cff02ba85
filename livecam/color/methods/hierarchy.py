"""Bottom-up and top-down clustering of a weighted histogram, both by squared error."""

import heapq
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Doubles
from livecam.runtime.jit import kernel

Groups = NDArray[np.int64]

MOST_CELLS = 4096


def histogram(points: NDArray[Any], most: int = MOST_CELLS) -> tuple[Doubles, Doubles]:
    """The mean and the count of each cell, on the finest grid that leaves at most `most`.

    Values lie between 0 and 256.
    """
    cells = points.astype(np.float64)
    weights = np.ones(points.shape[:1])
    side = 1 / 64
    while True:
        groups = np.unique(cell_codes(cells, side), return_inverse=True)[1]
        cells = means(cells, weights, groups)
        weights = np.bincount(groups, weights).astype(float)
        if len(cells) <= most:
            return cells, weights
        side = max(2.0, 2 * side)


def cell_codes(points: NDArray[Any], side: float) -> Groups:
    return np.asarray((points / side).astype(np.int64) @ (1 << 15) ** np.arange(points.shape[1]))


def means(cells: Doubles, weights: Doubles, groups: Groups) -> Doubles:
    sums = np.stack([np.bincount(groups, weights * axis) for axis in cells.T], axis=1)
    return np.asarray(sums / np.bincount(groups, weights)[:, None])


def ward_tree(cells: Doubles, weights: Doubles) -> Doubles:
    """The merges, cheapest first: a cell of each side, and the squared error that is added."""
    merges = _ward_merges(np.array(cells.T, np.float64, order="C"), weights.copy())
    return merges[np.argsort(merges[:, 2], kind="stable")]


def bottom_up(cells: Doubles, weights: Doubles, wanted: int) -> Groups:
    return groups_after(ward_tree(cells, weights)[: max(0, len(cells) - wanted)], len(cells))


def groups_after(merges: Doubles, cells: int) -> Groups:
    parents = np.arange(cells)
    parents[merges[:, 1].astype(int)] = merges[:, 0]
    while (parents != parents[parents]).any():
        parents = parents[parents]
    return np.unique(parents, return_inverse=True)[1]


@kernel
def _ward_merges(centers_io: Doubles, weights_io: Doubles) -> Doubles:
    """Follows a chain of nearest neighbours until two are each other's, and merges those."""
    size = len(weights_io)
    merges = np.empty((size - 1, 3))
    chain = np.zeros(size + 1, np.int64)
    length = 1
    costs, gone = np.empty(size), np.zeros(size)
    for step in range(size - 1):
        while True:
            tip = chain[length - 1]
            (blue, green, red) = centers_io[:, tip]
            weight = weights_io[tip]
            for i in range(size):
                b, g, r = centers_io[0, i] - blue, centers_io[1, i] - green, centers_io[2, i] - red
                joint = weight * weights_io[i] / (weight + weights_io[i])
                costs[i] = joint * (b * b + g * g + r * r) + gone[i]
            costs[tip] = 1e300
            nearest = costs.argmin()
            if length > 1 and costs[chain[length - 2]] <= costs[nearest] * (1 + 1e-12):
                break
            chain[length] = nearest
            length = length + 1
        other = chain[length - 2]
        merges[step, 0], merges[step, 1], merges[step, 2] = other, tip, costs[other]
        weights_io[other] += weight
        for axis in range(3):
            shift = centers_io[axis, tip] - centers_io[axis, other]
            centers_io[axis, other] += shift * weight / weights_io[other]
        gone[tip] = 1e300
        length = max(1, length - 2)
    return merges


def top_down(
    cells: Doubles, weights: Doubles, wanted: int, apart: Sequence[Groups] | None = None
) -> Groups:
    """Always makes the cut that removes the most error. It begins with the groups in `apart`."""
    queue: list[tuple[float, int, Groups, Groups]] = []
    order = count()

    def offer(members: Groups) -> None:
        gain, first, second = _best_cut(cells, weights, members)
        heapq.heappush(queue, (-gain, next(order), first, second))

    for members in apart or [np.arange(len(cells))]:
        offer(members)
    while len(queue) < wanted and queue[0][0] < 0:
        for members in heapq.heappop(queue)[2:]:
            offer(members)
    groups = np.empty(len(cells), np.int64)
    for number, (_, _, first, second) in enumerate(queue):
        groups[first] = groups[second] = number
    return groups


def _best_cut(cells: Doubles, weights: Doubles, members: Groups) -> tuple[float, Groups, Groups]:
    """Across the group's principal axis."""
    if len(members) < 2:
        return 0.0, members, members
    own = weights[members, None]
    centred = cells[members] - (own * cells[members]).sum(axis=0) / own.sum()
    along = np.argsort(centred @ np.linalg.eigh((own * centred).T @ centred)[1][:, -1])
    sums = (own * centred)[along[:-1]].cumsum(axis=0)
    below = own[along[:-1], 0].cumsum()
    gains = np.square(sums).sum(axis=1) * (1 / below + 1 / (own.sum() - below))
    cut = gains.argmax() + 1
    return float(gains.max()), members[along[:cut]], members[along[cut:]]

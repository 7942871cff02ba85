"""Where the machines are: the finder's cells turned into boxes, for a frame or a part of it."""

from dataclasses import dataclass

import numpy as np

from livecam import boxes
from livecam.boxes import Box
from livecam.images import Floats, Image, Size, resized, size_of
from livecam.machines.network import CELL, STRIDE, Network

LOOK_PIXELS = 416 * 256
LEAST_SCORE = 0.2
MAX_MACHINES = 8
# Four tiles of this part of each side overlap enough to hold a small machine whole.
TILE_SHARE = 0.58
# Tiles are for small machines. Anything larger in one may be a piece of a machine.
_LARGEST_IN_TILE = 0.45


@dataclass(frozen=True)
class Spot:
    box: Box
    score: float


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def look_size(size: Size) -> Size:
    shape = min(max(size[0] / size[1], 1 / 6), 6)
    width, height = (LOOK_PIXELS * shape) ** 0.5, (LOOK_PIXELS / shape) ** 0.5
    return STRIDE * round(width / STRIDE), STRIDE * round(height / STRIDE)


def tiles(size: Size) -> list[Box]:
    ends = (0, TILE_SHARE), (1 - TILE_SHARE, 1)
    return [np.array([x[0], y[0], x[1], y[1]]) * np.tile(size, 2) for y in ends for x in ends]


def tile_around(box: Box, size: Size) -> Box:
    reach = TILE_SHARE * np.array(size)
    corner = np.clip((box[:2] + box[2:] - reach) / 2, 0, size - reach)
    return np.concatenate([corner, corner + reach])


def find(network: Network, image: Image) -> list[Spot]:
    size = look_size(size_of(image))
    cells = network(resized(image, size)).cells
    assert cells is not None
    scale = np.tile(np.divide(size_of(image), size), 2)
    return [Spot(boxes.clipped(s.box, size) * scale, s.score) for s in spots_in(cells)]


def find_small(network: Network, image: Image, region: Box) -> list[Spot]:
    """Small machines that lie whole within a region."""
    left, top, right, bottom = boxes.pixel_box(region, size_of(image))
    width, height = size_of(image)
    inner = np.array([left > 0, top > 0, right < width, bottom < height])
    found = []
    for spot in find(network, image[top:bottom, left:right]):
        box = spot.box + np.array([left, top, left, top])
        cut = (np.abs(box - (left, top, right, bottom)) < 0.08 * boxes.extent(box)) & inner
        if not cut.any() and boxes.area(box) < _LARGEST_IN_TILE**2 * boxes.area(region):
            found.append(Spot(box, spot.score))
    return found


def spots_in(cells: Floats) -> list[Spot]:
    """Each best remaining cell is a machine, whose box the cells that agree with it vote on."""
    rows, columns = np.nonzero(sigmoid(cells[0]) > LEAST_SCORE / 2)
    scores, sides = sigmoid(cells[0, rows, columns]), np.exp(cells[1:5, rows, columns].clip(max=4))
    centres = np.stack([columns, rows, columns, rows]) + 0.5
    proposals = (CELL * (centres + sides * [[-1], [-1], [1], [1]])).T
    areas = (proposals[:, 2:] - proposals[:, :2]).prod(axis=1)
    spots: list[Spot] = []
    while len(scores) and scores.max() >= LEAST_SCORE and len(spots) < MAX_MACHINES:
        best = scores.argmax()
        common = np.minimum(proposals, proposals[best])[:, 2:]
        shared = (common - np.maximum(proposals, proposals[best])[:, :2]).clip(0).prod(axis=1)
        agree = shared > 0.5 * (areas + areas[best] - shared)
        box = np.average(proposals[agree], axis=0, weights=scores[agree] ** 2)
        spots.append(Spot(box, float(scores[best])))
        scores[agree | (shared > 0.65 * np.minimum(areas, areas[best]))] = 0
    return spots


def merged(first: list[Spot], more: list[Spot]) -> list[Spot]:
    """`first`, and those of `more` that are other machines or surer views of the same."""
    spots = list(first)
    for spot in sorted(more, key=lambda spot: -spot.score):
        twins = [i for i, old in enumerate(spots) if boxes.containment(old.box, spot.box) > 0.6]
        if not twins:
            spots.append(spot)
        elif spot.score > (old := spots[twins[0]]).score and boxes.iou(old.box, spot.box) > 0.3:
            spots[twins[0]] = spot
    return sorted(spots, key=lambda spot: -spot.score)[:MAX_MACHINES]


def find_all(network: Network, image: Image) -> list[Spot]:
    """The whole picture, then each of its tiles."""
    small = [spot for tile in tiles(size_of(image)) for spot in find_small(network, image, tile)]
    return merged(find(network, image), small)

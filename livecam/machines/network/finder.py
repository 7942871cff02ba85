"""Where the machines are: the finder's cells turned into boxes, for a frame or a part of it."""

from dataclasses import dataclass

import numpy as np

from livecam.imaging import boxes
from livecam.imaging.boxes import Box
from livecam.imaging.images import Floats, Image, Size, resized, size_of
from livecam.machines.network.mobilenet import CELL, STRIDE, MobileNet

INPUT_PIXELS = 416 * 256
LEAST_SCORE = 0.2
MAX_MACHINES = 8
# Fewer pixels than this along a side hold no machine that could be told from a smudge.
SMALLEST_SIDE_PIXELS = 10
# Four tiles of this part of each side overlap enough to hold a small machine whole.
TILE_SHARE = 0.58
# Tiles are for small machines. Anything larger in one may be a piece of a machine.
_LARGEST_SHARE_OF_TILE = 0.45


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float


def prominence(detection: Detection) -> float:
    """The machine that a photo is of is large and clear."""
    return float(detection.score**2 * boxes.area(detection.box) ** 0.5)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def input_size(size: Size) -> Size:
    shape = min(max(size[0] / size[1], 1 / 6), 6)
    width, height = (INPUT_PIXELS * shape) ** 0.5, (INPUT_PIXELS / shape) ** 0.5
    return STRIDE * round(width / STRIDE), STRIDE * round(height / STRIDE)


def tiles(size: Size) -> list[Box]:
    ends = (0, TILE_SHARE), (1 - TILE_SHARE, 1)
    return [np.array([x[0], y[0], x[1], y[1]]) * np.tile(size, 2) for y in ends for x in ends]


def tile_around(box: Box, size: Size) -> Box:
    reach = TILE_SHARE * np.array(size)
    corner = np.clip((box[:2] + box[2:] - reach) / 2, 0, size - reach)
    return np.concatenate([corner, corner + reach])


def find(network: MobileNet, image: Image) -> list[Detection]:
    size = input_size(size_of(image))
    cells = network.cells(resized(image, size))
    scale = np.tile(np.divide(size_of(image), size), 2)
    found = (Detection(boxes.clipped(d.box, size) * scale, d.score) for d in detections_in(cells))
    return [
        detection
        for detection in found
        if boxes.extent(detection.box).min() >= SMALLEST_SIDE_PIXELS
    ]


def find_small(network: MobileNet, image: Image, region: Box) -> list[Detection]:
    """Small machines that lie whole within a region."""
    left, top, right, bottom = boxes.pixel_box(region, size_of(image))
    width, height = size_of(image)
    inner = np.array([left > 0, top > 0, right < width, bottom < height])
    found = []
    for detection in find(network, image[top:bottom, left:right]):
        box = detection.box + np.array([left, top, left, top])
        cut = (np.abs(box - (left, top, right, bottom)) < 0.08 * boxes.extent(box)) & inner
        if not cut.any() and boxes.area(box) < _LARGEST_SHARE_OF_TILE**2 * boxes.area(region):
            found.append(Detection(box, detection.score))
    return found


def detections_in(cells: Floats) -> list[Detection]:
    """Each best remaining cell is a machine, whose box the cells that agree with it vote on."""
    rows, columns = np.nonzero(sigmoid(cells[0]) > LEAST_SCORE / 2)
    scores = sigmoid(cells[0, rows, columns])
    sides = np.exp(cells[1:5, rows, columns].clip(max=4))
    centres = np.stack([columns, rows, columns, rows]) + 0.5
    proposals = (CELL * (centres + sides * [[-1], [-1], [1], [1]])).T
    areas = (proposals[:, 2:] - proposals[:, :2]).prod(axis=1)
    detections: list[Detection] = []
    while len(scores) and scores.max() >= LEAST_SCORE and len(detections) < MAX_MACHINES:
        best = scores.argmax()
        common = np.minimum(proposals, proposals[best])[:, 2:]
        shared = (common - np.maximum(proposals, proposals[best])[:, :2]).clip(0).prod(axis=1)
        agree = shared > 0.5 * (areas + areas[best] - shared)
        box = np.average(proposals[agree], axis=0, weights=scores[agree] ** 2)
        detections.append(Detection(box, float(scores[best])))
        scores[agree | (shared > 0.65 * np.minimum(areas, areas[best]))] = 0
    return detections


def mask_in(cells: Floats) -> Floats:
    """How surely each square of half a cell belongs to a machine."""
    _, rows, columns = cells.shape
    logits = cells[5:].reshape(2, 2, rows, columns).transpose(2, 0, 3, 1)
    return sigmoid(logits.reshape(2 * rows, 2 * columns))


def merged(first: list[Detection], more: list[Detection]) -> list[Detection]:
    """`first`, and those of `more` that are other machines or surer views of the same."""
    detections = list(first)
    for detection in sorted(more, key=lambda detection: -detection.score):
        twins = [
            i for i, old in enumerate(detections) if boxes.containment(old.box, detection.box) > 0.6
        ]
        if not twins:
            detections.append(detection)
            continue
        old = detections[twins[0]]
        if detection.score > old.score and boxes.iou(old.box, detection.box) > 0.3:
            detections[twins[0]] = detection
    return sorted(detections, key=lambda detection: -detection.score)[:MAX_MACHINES]


def find_all(network: MobileNet, image: Image) -> list[Detection]:
    """The whole picture, then each of its tiles."""
    small = [
        detection
        for tile in tiles(size_of(image))
        for detection in find_small(network, image, tile)
    ]
    return merged(find(network, image), small)

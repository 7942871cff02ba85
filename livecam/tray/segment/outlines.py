"""Outlines at the picture's own size. The network says roughly where an edge is. Where the colours
on its two sides plainly differ, it lies halfway between them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Doubles, Floats, Image
from livecam.runtime.jit import inlined, kernel, read_only
from livecam.tray.segment.blobs import Blob
from livecam.tray.segment.instances import Instances, Labels

# The colours decide once they differ by this many times their own spread, and not below the first.
_LEAST_SEPARATION, _FULL_SEPARATION = 3.0, 6.0
_NOISE_LEVELS = 3.0
_NEARBY_CELLS = 2.0
# In log odds: the most that the network's word counts, and that of the colours.
_NETWORK_WEIGHT, _COLOR_WEIGHT = 3.0, 10.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def blobs_of(found: Instances, image: Image) -> list[Blob | None]:
    """For each object. None is for one that has no pixel."""
    maps = found.maps
    left, top, right, bottom = maps.window
    covered = (found.labels > 0).view(np.uint8)
    core = cv2.erode(covered, _NEIGHBOURS)
    owners = found.labels
    for _ in range(2):
        around = cv2.dilate(owners.astype(np.float32), _NEIGHBOURS).astype(np.int32)
        owners = np.where((owners > 0) | (maps.cover > 0), owners, around)
    inner, inner_spread = _nearby_color(maps.colors, core + 0.02 * (maps.cover > 2))
    outer, outer_spread = _nearby_color(maps.colors, cv2.dilate(maps.cover, _NEIGHBOURS) < -1)
    separation = np.linalg.norm(inner - outer, axis=2) / (
        inner_spread + outer_spread + _NOISE_LEVELS
    )
    trust = (separation - _LEAST_SEPARATION) / (_FULL_SEPARATION - _LEAST_SEPARATION)
    trust = np.where(core, 0, trust.clip(0, 1)).astype(np.float32)
    fields = np.dstack([maps.cover.clip(-6, 6), trust, inner, outer])
    part = read_only(np.ascontiguousarray(image[top:bottom, left:right]))
    labels, corners = _pixel_labels(part, owners, fields, maps.cell_size, len(found))
    return [
        _whole((labels[y:last_y, x:last_x] == number).view(np.uint8), left + x, top + y)
        for number, (x, y, last_x, last_y) in enumerate(corners.tolist(), 1)
    ]


def _nearby_color(colors: Image, weights: np.ndarray) -> tuple[Floats, Floats]:
    """The weighted mean around each cell, and the spread about it: large where there is none."""
    levels = colors.astype(np.float32)
    weights = weights.astype(np.float32)
    terms = np.dstack([levels, np.einsum("...c,...c", levels, levels)]) * weights[..., None]
    total = cv2.GaussianBlur(weights, (0, 0), _NEARBY_CELLS) + 1e-9
    means = cv2.GaussianBlur(terms, (0, 0), _NEARBY_CELLS) / total[..., None]
    mean = means[..., :3]
    spread = np.sqrt((means[..., 3] - np.einsum("...c,...c", mean, mean)).clip(0))
    return mean, np.where(total > 1e-3, spread, np.float32(255))


def _whole(mask: Image, left: int, top: int) -> Blob | None:
    """Its largest piece, without holes."""
    if not mask.size:
        return None
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(outlines, key=cv2.contourArea)
    return Blob.cut(cv2.drawContours(np.zeros_like(mask), [largest], 0, 1, cv2.FILLED), left, top)


@inlined
def _between(
    fields: Floats, cells: tuple[int, int, int, int], x: float, y: float, at: int
) -> float:
    top, bottom, left, right = cells
    upper = fields[top, left, at] + x * (fields[top, right, at] - fields[top, left, at])
    lower = fields[bottom, left, at] + x * (fields[bottom, right, at] - fields[bottom, left, at])
    return float(upper + y * (lower - upper))


@inlined
def _owner(owners: Labels, cells: tuple[int, int, int, int], x: float, y: float) -> int:
    """The one of four cells' owners that weighs most at this place between them."""
    top, bottom, left, right = cells
    four = owners[top, left], owners[top, right], owners[bottom, left], owners[bottom, right]
    weights = (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y
    best, most = 0, 0.0
    for owner in four:
        weight = 0.0
        for index in range(4):
            if four[index] == owner:
                weight += weights[index]
        if owner and weight > most:
            best, most = owner, weight
    return best


@kernel
def _pixel_labels(
    image: Image, owners: Labels, fields: Floats, cell_size: Doubles, count: int
) -> tuple[Labels, NDArray[np.int64]]:
    """With the corners of each object's box. `fields` has the network's cover, the trust in the
    colours, and the colours within and without."""
    height, width = image.shape[:2]
    rows, columns = owners.shape
    labels = np.zeros((height, width), np.int32)
    corners = np.zeros((count, 4), np.int64)
    corners[:, :2] = max(height, width)
    across = np.minimum(np.maximum((np.arange(width) + 0.5) / cell_size[0] - 0.5, 0), columns - 1)
    for row in range(height):
        down = min(max((row + 0.5) / cell_size[1] - 0.5, 0), rows - 1)
        top = int(down)
        bottom = min(top + 1, rows - 1)
        for column in range(width):
            left = int(across[column])
            if not (owners[top, left] or owners[bottom, min(left + 1, columns - 1)]):
                continue
            cells = top, bottom, left, min(left + 1, columns - 1)
            x, y = across[column] - left, down - top
            odds = min(max(_between(fields, cells, x, y, 0), -_NETWORK_WEIGHT), _NETWORK_WEIGHT)
            trust = _between(fields, cells, x, y, 1)
            if trust > 0:
                along, length = 0.0, 1e-6
                for channel in range(3):
                    outer = _between(fields, cells, x, y, 5 + channel)
                    step = _between(fields, cells, x, y, 2 + channel) - outer
                    along += (image[row, column, channel] - outer) * step
                    length += step * step
                odds += trust * _COLOR_WEIGHT * min(max(2 * along / length - 1, -1), 1)
            owner = _owner(owners, cells, x, y) if odds > 0 else 0
            if owner:
                labels[row, column] = owner
                box = corners[owner - 1]
                box[0], box[1] = min(box[0], column), min(box[1], row)
                box[2], box[3] = max(box[2], column + 1), max(box[3], row + 1)
    return labels, corners

"""Boxes: left, top, right, bottom, as floats."""

import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Image, Size

Box = NDArray[np.float64]


def area(box: Box) -> float:
    return float(max(0, box[2] - box[0]) * max(0, box[3] - box[1]))


def extent(box: Box) -> Box:
    """Width, height, width, height."""
    return np.tile(box[2:] - box[:2], 2)


def centre(box: Box) -> Box:
    return (box[:2] + box[2:]) / 2


def shared_area(first: Box, second: Box) -> float:
    return area(np.concatenate([np.maximum(first, second)[:2], np.minimum(first, second)[2:]]))


def iou(first: Box, second: Box) -> float:
    shared = shared_area(first, second)
    return shared / max(area(first) + area(second) - shared, 1e-9)


def containment(first: Box, second: Box) -> float:
    """How much of the smaller box lies within the larger."""
    return shared_area(first, second) / max(min(area(first), area(second)), 1e-9)


def grown(box: Box, margin: float) -> Box:
    return box + margin * extent(box) * (-1, -1, 1, 1)


def clipped(box: Box, size: Size) -> Box:
    return np.clip(box, 0, np.tile(size, 2))


def pixel_box(box: Box, size: Size) -> tuple[int, int, int, int]:
    """Whole pixels inside the image; at least one."""
    left, top = (int(value) for value in np.clip(np.rint(box[:2]), 0, np.subtract(size, 1)))
    right, bottom = (int(value) for value in np.clip(np.rint(box[2:]), (left + 1, top + 1), size))
    return left, top, right, bottom


def cropped(image: Image, box: Box) -> Image:
    left, top, right, bottom = pixel_box(box, (image.shape[1], image.shape[0]))
    return image[top:bottom, left:right]


def square(box: Box, factor: float, size: Size) -> Box:
    """A square `factor` times as large around the box, as far as the image reaches."""
    reach = factor * extent(box).max() / 2
    return clipped(np.concatenate([centre(box) - reach, centre(box) + reach]), size)

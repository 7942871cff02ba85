"""Several frames of a small crop averaged into one larger and cleaner picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from livecam.images import Image, scaled, size_of

# Where an aligned frame still differs by this many levels over a patch, it shows something else.
_MISMATCH_LEVELS, _PATCH = 10, (7, 7)


def stacked(image: Image, others: Sequence[Image], pixels: int) -> Image:
    """Enlarged to that many pixels. Each frame has its own noise, but all have the lettering."""
    zoom = (pixels / (image.shape[0] * image.shape[1])) ** 0.5
    if zoom <= 1 or not others:
        return image
    size, grey = scaled(size_of(image), zoom), _grey(image)
    places = np.indices(size, np.float32).T
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    result = reference = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    total = np.ones(size[::-1], np.float32)
    for other in others:
        flow = matcher.calc(grey, _grey(other), np.empty(0))
        large = cv2.resize(other, size, interpolation=cv2.INTER_CUBIC)
        sources = places + np.float32(zoom) * cv2.resize(flow, size)
        aligned = cv2.remap(large, sources, np.empty(0), cv2.INTER_LINEAR)
        mismatch = cv2.blur(_grey(aligned).astype(np.float32) - _grey(reference), _PATCH)
        weight = np.exp(-np.square(mismatch / _MISMATCH_LEVELS))
        result, total = cv2.blendLinear(result, aligned, total, weight), total + weight
    return np.asarray(result, np.uint8)


def _grey(image: cv2.typing.MatLike) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)

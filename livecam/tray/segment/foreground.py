"""Which pixels are not the background, whatever its colour and however it is lit."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from livecam.imaging.images import Floats, Image, shrunk, size_of

# In the channel that differs most.
LEAST_CONTRAST_LEVELS = 22
# Beside the picture's boldest objects, anything fainter than this part of them is a stain.
_FAINTEST_SHARE = 0.2
_COARSE_PIXELS = 160
# An object's edge rises by this part of its contrast in a coarse pixel; a shadow's by less.
_SHARP_SHARE = 0.45
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Foreground:
    mask: Image
    contrast: Image
    peaks: Image
    """The highest contrast within an edge's width of each pixel."""
    floor: float


def find_foreground(image: Image) -> Foreground:
    coarse = shrunk(image, _COARSE_PIXELS)
    background = cv2.resize(_background(coarse), size_of(image))
    contrast = _difference(image, np.asarray(background))
    if max(size_of(image)) > 2 * _COARSE_PIXELS:
        contrast = np.asarray(cv2.GaussianBlur(contrast, (3, 3), 0))
    reach = 2 * max(2, round(max(size_of(image)) / 300)) + 1
    peaks = np.asarray(cv2.dilate(contrast, np.ones((reach, reach), np.uint8)), np.uint8)
    floor = _floor(contrast[::3, ::3], peaks[::3, ::3])
    return Foreground(_past_half(contrast, peaks, floor), contrast, peaks, floor)


def _past_half(contrast: Image, peaks: Image, floor: float) -> Image:
    """An edge lies where the contrast is half of what it is close by."""
    level = np.maximum(peaks >> 1, int(max(floor, LEAST_CONTRAST_LEVELS)))
    return np.asarray(contrast > level).view(np.uint8)


def _difference(first: Image, second: Image) -> Image:
    blue, green, red = cv2.split(cv2.absdiff(first, second))
    return np.asarray(cv2.max(cv2.max(blue, green), red))


def _otsu(values: Image) -> float:
    return float(cv2.threshold(np.ascontiguousarray(values), 0, 1, cv2.THRESH_OTSU)[0])


def _floor(contrast: Image, peaks: Image) -> float:
    """Above the background's own texture."""
    split = _otsu(contrast)
    bold = contrast[contrast > split]
    quiet = peaks[peaks <= max(split, LEAST_CONTRAST_LEVELS)]
    texture = 1.5 * np.quantile(quiet, 0.9) if quiet.size else 0
    faintest = _FAINTEST_SHARE * np.median(bold) if bold.size else 0
    return float(
        max(LEAST_CONTRAST_LEVELS, min(max(texture, faintest), split + LEAST_CONTRAST_LEVELS / 2))
    )


def _background(coarse: Image) -> Image:
    """A median follows shadows and glare. Large objects are first painted over."""
    surface = _smooth_surface(coarse)
    contrast = _difference(coarse, surface)
    peaks = np.asarray(cv2.dilate(contrast, _NEIGHBOURS, iterations=2), np.uint8)
    objects = _sharp_parts(contrast, _past_half(contrast, peaks, 0.5 * _otsu(contrast)) > 0)
    covered = cv2.dilate(objects, _NEIGHBOURS) > 0
    # What the surface misses around an object, it also misses under it.
    weights = (~covered).astype(np.float32)
    misses = cv2.blur((coarse.astype(np.float32) - surface) * weights[..., None], (21, 21))
    under = surface + misses / (cv2.blur(weights, (21, 21))[..., None] + 0.02)
    cleared = np.where(covered[..., None], under.clip(0, 255).astype(np.uint8), coarse)
    return np.asarray(cv2.medianBlur(cleared, 15))


def _sharp_parts(contrast: Image, mask: np.ndarray) -> Image:
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    parts = np.asarray(labels, np.int32)
    rim = mask & (cv2.erode(mask.view(np.uint8), _NEIGHBOURS) == 0)
    slope = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, _NEIGHBOURS)

    def mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        sizes = np.bincount(parts[where], minlength=count)
        return np.asarray(np.bincount(parts[where], values[where], count) / np.maximum(sizes, 1))

    steep = slope > _SHARP_SHARE * mean(contrast, mask)[parts]
    return np.asarray((mean(steep, rim) > 2 / 3)[parts], np.uint8)


def _smooth_surface(coarse: Image) -> Image:
    """A quadratic for each channel, grown from the colour of the border."""
    terms = _terms(*coarse.shape[:2])
    pixels = coarse.reshape(-1, 3).astype(np.float32)
    border = np.concatenate([coarse[0], coarse[-1], coarse[:, 0], coarse[:, -1]])
    some_terms, some = terms[::5], pixels[::5]
    misses = np.abs(some - np.median(border, axis=0)).max(axis=1)
    for _ in range(4):
        fits = misses <= max(LEAST_CONTRAST_LEVELS, 1.5 * np.quantile(misses, 0.15))
        stiffness = np.diag([0, 1, 1, 1, 1, 1]) * (0.01 + 1e-4 * len(some))
        gram = some_terms[fits].T @ some_terms[fits] + stiffness
        weights = np.linalg.solve(gram, some_terms[fits].T @ some[fits]).astype(np.float32)
        misses = np.abs(some - some_terms @ weights).max(axis=1)
    return np.asarray((terms @ weights + 0.5).clip(0, 255).reshape(coarse.shape), np.uint8)


@lru_cache(4)
def _terms(height: int, width: int) -> Floats:
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    )
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1).astype(np.float32)

"""The paint of a machine: how much of it has each hue, and a few swatches."""

from functools import cache

import cv2
import numpy as np

from livecam.color import kmeans
from livecam.images import Colors, Doubles, Floats, Image

# Degrees. They lie closest where brands do: red, orange, yellow and the greens.
HUES = np.array([0, 10, 22, 38, 52, 68, 88, 110, 135, 165, 195, 215, 240, 300, 335, 350])
EARTH = 20, 55
_GREYS = (0.1, 0.35, 0.6, 0.9)
BINS = 2 * len(HUES) + len(_GREYS)
"""Each hue vivid, each hue dull, and four greys from black to white."""
COLOURED = slice(0, 2 * len(HUES))
TRUST = np.ones(BINS, np.float32)
"""How surely each bin is paint. Dull orange and yellow are mostly soil and straw."""
TRUST[len(HUES) + np.flatnonzero((EARTH[0] <= HUES) & (EARTH[1] >= HUES))] = 0.2
_LEVELS = 32
_SWATCH_CLUSTERS, _SWATCHES = 8, 3
_LEAST_SWATCH_SHARE = 0.025
# Swatches closer than this in hue are one paint in sun and in shade.
_SAME_HUE = 28


def hsv(colors: Colors) -> Floats:
    """Rows of hue in degrees, saturation and value."""
    converted = cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_BGR2HSV)
    return np.asarray(converted[0].T, np.float32)


def colourfulness(colors: Colors) -> Floats:
    """0 for a grey, 1 for a clear colour. The hue of a dark pixel is mostly noise."""
    _, saturation, value = hsv(colors)
    return np.asarray(np.clip((saturation * (value + 0.25) / 1.25 - 0.1) / 0.2, 0, 1), np.float32)


@cache
def _memberships() -> Floats:
    """For each cell of the colour cube, its share in each bin."""
    cells = (np.indices((_LEVELS,) * 3).reshape(3, -1).T * 8 + 4).astype(np.uint8)
    (hue, saturation, value), coloured = hsv(cells), colourfulness(cells)
    hues = np.array([np.interp(hue, HUES, one, period=360) for one in np.eye(len(HUES))])
    greys = np.array([np.interp(value, _GREYS, one) for one in np.eye(len(_GREYS))])
    vivid = np.clip((saturation - 0.4) / 0.35, 0, 1)
    parts = hues * coloured * vivid, hues * coloured * (1 - vivid), greys * (1 - coloured)
    return np.ascontiguousarray(np.vstack(parts).T, np.float32)


def hue_shares(bins: Floats) -> Floats:
    """How much paint of each hue there is, vivid or dull."""
    return np.asarray((bins * TRUST)[COLOURED].reshape(2, -1).sum(axis=0))


def colour_bins(image: Image) -> Floats:
    """Height x width x BINS."""
    cells = (image >> 3) @ np.array([_LEVELS**2, _LEVELS, 1])
    return np.asarray(_memberships().take(cells, axis=0))


def swatches(pixels: Colors) -> Colors:
    """Up to three colours by k-means: the paints, most plentiful first, then the commonest grey."""
    batch = np.ascontiguousarray(pixels.T, np.float32)
    centroids = np.zeros((_SWATCH_CLUSTERS, 3), np.float32)
    free = np.zeros(_SWATCH_CLUSTERS, np.bool_)
    # Stretching colour against brightness makes clusters follow paints rather than shadows.
    stretch = (3 * np.eye(3) - 2 / 3).astype(np.float32)
    stretched = stretch @ batch
    chances = np.random.default_rng(0).random((_SWATCH_CLUSTERS, 4), np.float32)
    kmeans.seed(stretched, chances, free, kmeans.assign(stretched, centroids[:0])[1], centroids)
    kmeans.converge(stretched, free, 10, 0.01, centroids)
    labels = kmeans.assign(stretched, centroids)[0]
    shares = np.bincount(labels, minlength=_SWATCH_CLUSTERS) / len(labels)
    colors = np.rint(centroids @ np.linalg.inv(stretch)).clip(0, 255).astype(np.uint8)
    return _distinct(colors[shares >= _LEAST_SWATCH_SHARE], shares[shares >= _LEAST_SWATCH_SHARE])


def is_paint(colors: Colors) -> kmeans.Flags:
    hue, saturation, _ = hsv(colors)
    earth = (hue >= EARTH[0]) & (hue <= EARTH[1]) & (saturation < 0.5)
    return np.asarray((colourfulness(colors) > 0.5) & (np.ptp(colors, axis=1) >= 14) & ~earth)


def _distinct(colors: Colors, shares: Doubles) -> Colors:
    hue, painted = hsv(colors)[0], is_paint(colors)
    chroma = np.ptp(colors, axis=1).astype(float)
    apart = np.abs((hue - hue[:, None] + 180) % 360 - 180) > _SAME_HUE
    alike = (painted == painted[:, None]) & ~(apart & painted)
    chosen: list[int] = []
    for index in np.lexsort((-shares * np.where(painted, chroma**2, 1), ~painted)):
        if not alike[index, chosen].any():
            chosen.append(index)
    plenty = alike @ (shares * np.sqrt(chroma))
    chosen.sort(key=lambda index: (not painted[index], -plenty[index]))
    return colors[chosen[:_SWATCHES]]

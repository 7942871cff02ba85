"""The paint of a machine: its hues, a few swatches, and whether two machines look alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from livecam.color.kernels import kmeans
from livecam.imaging.images import Colors, Doubles, Floats, Image, bgr_color

# Degrees. They lie closest where brands do: red, orange, yellow and the greens.
HUES = np.array([0, 10, 22, 38, 52, 68, 88, 110, 135, 165, 195, 215, 240, 300, 335, 350])
EARTH_HUES = 20, 55
_GREYS = (0.1, 0.35, 0.6, 0.9)
BINS = 2 * len(HUES) + len(_GREYS)
"""Each hue vivid, each hue dull, and four greys from black to white."""
COLOURED = slice(0, 2 * len(HUES))
TRUST = np.ones(BINS, np.float32)
"""How surely each bin is paint. Dull orange and yellow are mostly soil and straw."""
TRUST[len(HUES) + np.flatnonzero((EARTH_HUES[0] <= HUES) & (EARTH_HUES[1] >= HUES))] = 0.2
_CUBE_CELLS = 32
_SWATCH_CLUSTERS = 8
_LEAST_SWATCH_SHARE = 0.025
# Swatches closer than this in hue are one paint in sun and in shade.
_SAME_HUE_DEGREES = 28
# Paints closer than this share one place in the palette.
_SAME_PAINT_LEVELS = 40

# Points of a similarity and its log odds of one machine. Alike is weak evidence, since a farm has
# several machines of one make; unlike is strong.
_HUE_OVERLAPS, _HUE_LOG_ODDS = (0.3, 0.75, 0.95), (-10, 0, 0.5)
_COSINES = (0.5, 0.75, 0.9)
_COSINE_LOG_ODDS = (-5, 0, 1)
# With less of the machine in colour than this, as at night, its hues count for less.
_RELIABLE_COLOR_SHARE = 0.1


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
    cells = (np.indices((_CUBE_CELLS,) * 3).reshape(3, -1).T * 8 + 4).astype(np.uint8)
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
    cells = (image >> 3) @ np.array([_CUBE_CELLS**2, _CUBE_CELLS, 1])
    return np.asarray(_memberships().take(cells, axis=0))


def swatches(pixels: Colors) -> Colors:
    """Up to three colours by k-means: the paints, most plentiful first, then the commonest grey."""
    batch = np.ascontiguousarray(pixels.T, np.float32)
    # Stretching colour against brightness makes clusters follow paints rather than shadows.
    stretch = (3 * np.eye(3) - 2 / 3).astype(np.float32)
    stretched = stretch @ batch
    centroids = kmeans.seeded(stretched, _SWATCH_CLUSTERS, np.random.default_rng(0))
    kmeans.converge(stretched, np.zeros(_SWATCH_CLUSTERS, np.bool_), 10, 0.01, centroids)
    labels = kmeans.assign(stretched, centroids)[0]
    shares = np.bincount(labels, minlength=_SWATCH_CLUSTERS) / len(labels)
    colors = np.rint(centroids @ np.linalg.inv(stretch)).clip(0, 255).astype(np.uint8)
    return _distinct(colors[shares >= _LEAST_SWATCH_SHARE], shares[shares >= _LEAST_SWATCH_SHARE])


def is_paint(colors: Colors) -> kmeans.Flags:
    hue, saturation, _ = hsv(colors)
    earth = (hue >= EARTH_HUES[0]) & (hue <= EARTH_HUES[1]) & (saturation < 0.5)
    return np.asarray((colourfulness(colors) > 0.5) & (np.ptp(colors, axis=1) >= 14) & ~earth)


def _distinct(colors: Colors, shares: Doubles) -> Colors:
    hue = hsv(colors)[0]
    painted = is_paint(colors)
    chroma = np.ptp(colors, axis=1).astype(float)
    apart = np.abs((hue - hue[:, None] + 180) % 360 - 180) > _SAME_HUE_DEGREES
    alike = (painted == painted[:, None]) & ~(apart & painted)
    chosen: list[int] = []
    for index in np.lexsort((-shares * np.where(painted, chroma**2, 1), ~painted)):
        if not alike[index, chosen].any():
            chosen.append(index)
    plenty = alike @ (shares * np.sqrt(chroma))
    chosen.sort(key=lambda index: (not painted[index], -plenty[index]))
    return colors[chosen[:3]]


@dataclass(frozen=True, eq=False)
class Appearance:
    colours: Floats
    """The share of each of the paint's bins."""
    embedding: Floats | None = None

    def log_odds(self, other: "Appearance") -> float:
        hues, other_hues = hue_shares(self.colours), hue_shares(other.colours)
        amounts = hues.sum() + 1e-6, other_hues.sum() + 1e-6
        overlap = np.sqrt(hues * other_hues).sum() / np.sqrt(amounts[0] * amounts[1])
        reliability = min(1, min(amounts) / _RELIABLE_COLOR_SHARE)
        odds = reliability * np.interp(overlap, _HUE_OVERLAPS, _HUE_LOG_ODDS)
        if self.embedding is not None and other.embedding is not None:
            odds += np.interp(cosine(self.embedding, other.embedding), _COSINES, _COSINE_LOG_ODDS)
        return float(odds)


def cosine(first: Floats, second: Floats) -> float:
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))


def reserved_colors(paints: Sequence[Sequence[str]], count: int) -> Colors:
    """Up to `count` of several machines' hex colours, each one's body before any one's trim.
    Greys find a place in the palette by themselves."""
    ranked = sorted(
        (rank, order, bgr_color(color))
        for order, own in enumerate(paints)
        for rank, color in enumerate(own)
    )
    chosen = np.empty((0, 3), np.uint8)
    for *_, bgr in ranked:
        color = np.array([bgr], np.uint8)
        is_new = (np.linalg.norm(chosen - color.astype(float), axis=1) > _SAME_PAINT_LEVELS).all()
        if len(chosen) < count and is_new and is_paint(color)[0]:
            chosen = np.concatenate([chosen, color])
    return chosen

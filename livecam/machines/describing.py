"""A closer look at one machine: the numbers that its name is read from."""

from dataclasses import dataclass

import cv2
import numpy as np

from livecam import boxes
from livecam.images import Colors, Floats, Image, Size, resized
from livecam.machines import paint
from livecam.machines.lighting import in_daylight
from livecam.machines.locating import sigmoid
from livecam.machines.network import FARM_CLASSES, Maps, Network

VERSION = 1
"""Raise it when a description changes, so that taught models are refitted."""
SIZE = 352, 256
MARGIN = 0.05
BLOCKS = {"shape": 960, "parts": 224, "bands": 4 * paint.BINS, "colours": 360, "texture": 860}
"""The groups of features in a description, and their lengths."""

_BAND_CENTRES = (0.1, 0.4, 0.65, 0.9)  # Roof, bonnet, body, wheels.
# Each colour bin's family: red, orange, yellow, green, blue, violet, black, grey, white.
_FAMILIES = np.eye(9, dtype=np.float32)[
    [0, 0, 1, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 0] * 2 + [6, 7, 7, 8]
]
_SWATCH_PIXELS = 1024


@dataclass(frozen=True)
class Description:
    features: Floats
    paint: Floats
    """The machine's share in each colour bin."""
    cues: Floats
    """For whether it is a machine at all: ImageNet's log odds, the finder's logit, the mask's
    share of the crop, and the log of the width that it was seen at."""
    pixels: Colors
    """A sample of the machine's own pixels."""


def crop_of(image: Image, box: boxes.Box) -> Image:
    return boxes.cropped(image, boxes.grown(box, MARGIN))


def describe(network: Network, crop: Image, mirror: bool = False) -> Description:
    seen = resized(crop, SIZE)
    seen = np.asarray(cv2.flip(seen, 1)) if mirror else seen
    exposed = in_daylight(seen)
    maps = network(exposed)
    mask = _mask(maps)
    # Squaring keeps the ground at the machine's edge out of its colours.
    core = _weights(mask**2, mask.shape[::-1])
    bins = paint.colour_bins(resized(exposed, (2 * mask.shape[1], 2 * mask.shape[0])))
    bins = np.asarray(cv2.resize(bins, mask.shape[::-1]), np.float32).reshape(-1, paint.BINS)
    features = [
        np.sqrt(np.maximum(_flat(maps.coarse), 0) @ _weights(mask, maps.coarse.shape[:0:-1])),
        *_mean_and_spread(_flat(maps.middle), _weights(mask, maps.middle.shape[:0:-1])),
        _bands(bins, core.reshape(mask.shape)),
        *_fine_statistics(_flat(maps.fine), bins, core),
    ]
    cues = _cues(maps, mask, crop.shape[1])
    return Description(
        np.concatenate(features, dtype=np.float32), core @ bins, cues, _sample(seen, mask)
    )


def _flat(features: Floats) -> Floats:
    return features.reshape(len(features), -1)


def _mask(maps: Maps) -> Floats:
    assert maps.cells is not None
    _, rows, columns = maps.cells.shape
    logits = maps.cells[5:].reshape(2, 2, rows, columns).transpose(2, 0, 3, 1)
    return sigmoid(logits.reshape(2 * rows, 2 * columns)) + np.float32(0.01)


def _weights(mask: Floats, size: Size | tuple[int, ...]) -> Floats:
    weights = np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_AREA), np.float32).ravel()
    return np.asarray(weights / weights.sum())


def _mean_and_spread(features: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = features @ weights
    return mean, np.sqrt(np.square(features - mean[:, None]) @ weights)


def _bands(bins: Floats, weights: Floats) -> Floats:
    """The colours of four bands of the machine, from the top down."""
    depth = np.repeat(weights.sum(axis=1).cumsum(), weights.shape[1])
    bands = np.array([np.interp(depth, _BAND_CENTRES, one) for one in np.eye(4)]) * weights.ravel()
    return np.asarray(np.sqrt(bands @ bins / (bands.sum(axis=1)[:, None] + 1e-9)).ravel())


def _fine_statistics(features: Floats, bins: Floats, weights: Floats) -> list[Floats]:
    """What the parts of each colour look like (red rims, a red bonnet), then the texture."""
    mean = features @ weights
    centred = features - mean[:, None]
    families = (bins @ _FAMILIES) * weights[:, None]
    by_colour = centred @ families / (families.sum(axis=0) + 0.02)
    values, vectors = np.linalg.eigh((centred * weights) @ centred.T)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    return [by_colour.ravel(), mean, root[np.triu_indices(len(root))]]


def _cues(maps: Maps, mask: Floats, width: int) -> Floats:
    assert maps.cells is not None
    odds = np.exp(maps.imagenet.astype(np.float64) - maps.imagenet.max())
    farm = np.log(odds[FARM_CLASSES].sum() / np.delete(odds, FARM_CLASSES).sum())
    centre = maps.cells[0, 4:-4, 6:-6].max()
    return np.array([farm, centre, mask.mean(), np.log(min(width, SIZE[0]))], np.float32)


def _sample(image: Image, mask: Floats) -> Colors:
    grid = image[2::4, 2::4]
    # Rims are low down, and should not come before the body.
    height = np.interp(np.linspace(0, 1, len(mask)), (0.5, 0.65), (1, 0.35)).astype(np.float32)
    reach = _weights(mask**3 * height[:, None], grid.shape[1::-1]).cumsum()
    steps = (np.arange(_SWATCH_PIXELS) + 0.5) / _SWATCH_PIXELS * reach[-1]
    return np.asarray(grid.reshape(-1, 3)[np.searchsorted(reach, steps)])

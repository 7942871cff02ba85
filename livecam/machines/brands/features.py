"""From a detection to a view: its crop in daylight, its paint, its embedding and its lettering."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from livecam.imaging import boxes
from livecam.imaging.images import Colors, Floats, Image, Size, grey_of, resized, scaled, size_of
from livecam.machines import paint
from livecam.machines.brands.lettering import Lettering
from livecam.machines.network.finder import mask_in
from livecam.machines.network.mobilenet import FARM_CLASSES, MobileNet
from livecam.machines.network.ocr import DETECTION_PIXELS, TextReader
from livecam.machines.network.siglip import Embedder
from livecam.runtime.threads import run_both

MARGIN_SHARE = 0.06
"""Of the box, on each side."""
_MASK_INPUT = 352, 256
_BAND_CENTRES = (0.1, 0.4, 0.65, 0.9)  # Roof, bonnet, body, wheels.
_SWATCH_PIXELS = 1024
# On a crop with a shorter side, a name's letters are two or three pixels high.
_LEGIBLE_PIXELS = 80
# Larger crops tell the networks nothing more, and smaller ones hardly less.
_USEFUL_PIXELS_ACROSS = 20, 300

# A dark crop is brightened towards this level, by at most this factor.
TARGET_LEVEL, MOST_GAIN_FACTOR = 95, 4
# Candidate lights. Warmth is half the log of red over blue; tint the log of green over both.
_WARMTHS, _TINTS = np.linspace(-0.45, 0.45, 31), np.linspace(-0.2, 0.1, 11)
_USUAL_WARMTH = 0.17
_USUAL_TINT = 0.045
_LIGHT_SPREAD = 0.06

# Where an aligned frame still differs by this many levels over a patch, it shows something else.
_MISMATCH_LEVELS = 10


@dataclass(frozen=True)
class Crop:
    """One detection, and what the small network makes of it from close up."""

    image: Image
    mask: Floats
    bands: Floats
    """The share of each colour bin in four bands of the machine, from the top down."""
    pixels: Colors
    """A sample of the machine's own pixels."""
    screening: dict[str, float]
    """The small network's terms for whether it is a machine at all."""
    earlier: Sequence[Image] = ()
    """The same place in the frames just before."""
    text_area: int = DETECTION_PIXELS
    """The pixels in which its lettering is looked for."""

    @property
    def colours(self) -> Floats:
        return np.asarray(self.bands.mean(axis=0))


@dataclass(frozen=True)
class View:
    """What the big models make of a crop."""

    embedding: Floats
    bands: Floats
    screening: dict[str, float]
    lettering: list[Lettering]


def cut_out(image: Image, box: boxes.Box) -> Image:
    return boxes.cropped(image, boxes.grown(box, MARGIN_SHARE))


def crop_of(network: MobileNet, image: Image, finder_score: float) -> Crop:
    seen = resized(image, _MASK_INPUT)
    exposed = in_daylight(seen)
    cells, classes = network.outputs(exposed)
    mask = mask_in(cells) + np.float32(0.01)
    size = mask.shape[1], mask.shape[0]
    bins = paint.colour_bins(resized(exposed, (2 * size[0], 2 * size[1])))
    bins = np.asarray(cv2.resize(bins, size), np.float32).reshape(-1, paint.BINS)
    # Squaring keeps the ground at the machine's edge out of its colours.
    bands = _bands(bins, _weights(mask**2, size))
    farm = classes[FARM_CLASSES]
    other = np.delete(classes, FARM_CLASSES)
    across = np.clip(np.sqrt(image.shape[0] * image.shape[1]), *_USEFUL_PIXELS_ACROSS)
    screening = {
        "finder": finder_score,
        "finder from close up": float(cells[0, 4:-4, 6:-6].max()),
        "imagenet": float(np.logaddexp.reduce(farm) - np.logaddexp.reduce(other)),
        "smallness": float(np.log(_USEFUL_PIXELS_ACROSS[1] / across)),
        "constant": 1.0,
    }
    return Crop(image, mask, bands, _sample(seen, mask), screening)


def is_legible(crop: Crop) -> bool:
    return min(size_of(crop.image)) >= _LEGIBLE_PIXELS


def is_too_small(view: View) -> bool:
    """For its lettering, on which a name mostly depends when the looks leave doubt."""
    across = _USEFUL_PIXELS_ACROSS[1] / np.exp(view.screening["smallness"])
    return bool(across < 1.25 * _LEGIBLE_PIXELS)


def view_of(crop: Crop, embed: Embedder, read: TextReader | None = None) -> View:
    if read is None:
        return View(embed(crop.image), crop.bands, crop.screening, [])
    embedding, lettering = run_both(lambda: embed(crop.image), lambda: _lettering(crop, read))
    return View(embedding, crop.bands, crop.screening, lettering)


def _lettering(crop: Crop, read: TextReader) -> list[Lettering]:
    size = crop.mask.shape[1], crop.mask.shape[0]
    found = []
    for line in read(stacked(crop.image, crop.earlier, crop.text_area), crop.text_area):
        box = np.concatenate([line.corners.min(axis=0) * size, line.corners.max(axis=0) * size])
        left, top, right, bottom = boxes.pixel_box(box.astype(float), size)
        on_machine = float(crop.mask[top:bottom, left:right].mean())
        found.append(Lettering(line.text, line.score, on_machine))
    return found


def merged(views: Sequence[View], weights: Sequence[float]) -> View:
    """Several views of one machine as one: their mean appearance, and all their lettering."""
    shares = np.array(weights, np.float32) / np.float32(sum(weights))
    return View(
        shares @ np.array([view.embedding for view in views]),
        np.tensordot(shares, np.array([view.bands for view in views]), 1),
        {
            key: float(shares @ [view.screening[key] for view in views])
            for key in views[0].screening
        },
        [line for view in views for line in view.lettering],
    )


def _weights(mask: Floats, size: Size) -> Floats:
    weights = np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_AREA), np.float32)
    return np.asarray(weights / weights.sum())


def _bands(bins: Floats, weights: Floats) -> Floats:
    depth = np.repeat(weights.sum(axis=1).cumsum(), weights.shape[1])
    bands = np.array([np.interp(depth, _BAND_CENTRES, one) for one in np.eye(4)]) * weights.ravel()
    return np.asarray(bands @ bins / (bands.sum(axis=1)[:, None] + 1e-9), np.float32)


def _sample(image: Image, mask: Floats) -> Colors:
    grid = image[2::4, 2::4]
    # Rims are low down, and should not come before the body.
    height = np.interp(np.linspace(0, 1, len(mask)), (0.5, 0.65), (1, 0.35)).astype(np.float32)
    reach = _weights(mask**3 * height[:, None], size_of(grid)).cumsum()
    steps = (np.arange(_SWATCH_PIXELS) + 0.5) / _SWATCH_PIXELS * reach[-1]
    return np.asarray(grid.reshape(-1, 3)[np.searchsorted(reach, steps)])


def in_daylight(crop: Image) -> Image:
    height, width = crop.shape[:2]
    middle = crop[height // 5 : -height // 5 : 6, width // 5 : -width // 5 : 6].reshape(-1, 3)
    gains = np.clip(TARGET_LEVEL / (middle.max(axis=1).mean() + 1), 1, MOST_GAIN_FACTOR) * _balance(
        middle
    )
    return np.asarray(cv2.transform(crop, np.diag(gains)))


def _balance(pixels: Colors) -> Floats:
    """Every machine has tyres and steel: the commonest nearly grey colour is that of the light."""
    blue, green, red = np.log(pixels.T + np.float32(4))
    by_warmth = _bell((red - blue) / 2 - _WARMTHS[:, None], _LIGHT_SPREAD) * (
        pixels.max(axis=1) < 245
    )
    by_tint = _bell(green - (red + blue) / 2 - _TINTS[:, None], _LIGHT_SPREAD)
    # Prefer a small correction, and blend near ties so that it does not jump between frames.
    odds = (by_warmth @ by_tint.T + 1e-3 * len(pixels)) ** 3
    odds *= np.outer(_bell(_WARMTHS, _USUAL_WARMTH), _bell(_TINTS, _USUAL_TINT))
    warmth, tint = odds.sum(axis=1) @ _WARMTHS, odds.sum(axis=0) @ _TINTS
    return np.asarray(np.exp(np.array([warmth, -tint, -warmth]) / odds.sum()), np.float32)


def _bell(offsets: np.ndarray, spread: float) -> Floats:
    return np.asarray(np.exp(-0.5 * np.square(offsets.astype(np.float32) / spread)))


def stacked(image: Image, others: Sequence[Image], pixels: int) -> Image:
    """Enlarged to that many pixels. Each frame has its own noise, but all have the lettering."""
    zoom = (pixels / (image.shape[0] * image.shape[1])) ** 0.5
    if zoom <= 1 or not others:
        return image
    size = scaled(size_of(image), zoom)
    grey = grey_of(image)
    places = np.indices(size, np.float32).T
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    result = reference = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    total = np.ones(size[::-1], np.float32)
    for other in others:
        flow = matcher.calc(grey, grey_of(other), np.empty(0))
        large = cv2.resize(other, size, interpolation=cv2.INTER_CUBIC)
        sources = places + np.float32(zoom) * cv2.resize(flow, size)
        aligned = cv2.remap(large, sources, np.empty(0), cv2.INTER_LINEAR)
        mismatch = cv2.blur(grey_of(aligned).astype(np.float32) - grey_of(reference), (7, 7))
        weight = np.exp(-np.square(mismatch / _MISMATCH_LEVELS))
        result = cv2.blendLinear(result, aligned, total, weight)
        total = total + weight
    return np.asarray(result, np.uint8)

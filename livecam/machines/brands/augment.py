"""Making a catalogue photo look like footage: small, soft, dim, tinted and compressed."""

import cv2
import numpy as np

from livecam.imaging import boxes
from livecam.imaging.images import (
    Image,
    decoded_jpeg,
    grey_of,
    jpeg_bytes,
    resized,
    scaled,
    size_of,
)

_FOOTAGE_WIDTHS = 48, 400


def as_footage(image: Image, box: boxes.Box, random: np.random.Generator) -> Image:
    """A crop around the box, with any of the faults below."""
    cut = 0.3 if random.random() < 0.35 else 0.04  # Sometimes partly out of the frame.
    inwards = random.uniform(-0.18, cut, 4) * boxes.extent(box) * (1, 1, -1, -1)
    crop = boxes.cropped(image, box + inwards)
    width = np.exp(random.uniform(*np.log(_FOOTAGE_WIDTHS)))
    crop = resized(crop, scaled(size_of(crop), min(1, width / crop.shape[1])))
    if random.random() < 0.3:
        crop = muddied(crop, random)
    if random.random() < 0.3:
        crop = tilted(crop, random, 0.08)
    return degraded(relit(crop, random), random, smallest=0.6)


def relit(image: Image, random: np.random.Generator) -> Image:
    """Another time of day, white balance, haze and saturation."""
    saturation = random.uniform(0.55, 1.15)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    dusk = random.random() < 0.3
    exposure = random.uniform(0.25, 0.7) if dusk else random.uniform(0.8, 1.15)
    warmth, haze = random.normal(0, 0.07), random.uniform(0, 0.1)
    balance = np.array([1 - warmth, random.normal(1, 0.02), 1 + warmth])
    levels = (np.arange(256) / 255) ** random.uniform(0.8, 1.4)
    curves = 255 * exposure * np.outer(levels * (1 - haze) + 0.6 * haze, balance)
    table = np.clip(curves, 0, 255).astype(np.uint8)[:, None]
    return np.asarray(cv2.LUT(cv2.transform(image, mixing), table))


def colourless(image: Image) -> Image:
    """As a camera shows it at night."""
    return np.asarray(cv2.cvtColor(grey_of(image), cv2.COLOR_GRAY2BGR))


def degraded(image: Image, random: np.random.Generator, smallest: float) -> Image:
    """Seen with as little as `smallest` of its resolution, through a JPEG encoder."""
    size = size_of(image)
    if random.random() < 0.5:
        image = resized(image, scaled(size, random.uniform(smallest, 0.8)))
    return resized(decoded_jpeg(jpeg_bytes(image, quality=int(random.uniform(40, 95)))), size)


def muddied(image: Image, random: np.random.Generator) -> Image:
    """Splashed with soil, more so lower down."""
    size = size_of(image)
    patches = cv2.resize(random.random((12, 16), np.float32), size, interpolation=cv2.INTER_CUBIC)
    cover = patches * np.linspace(0.2, 1.4, size[1])[:, None] * random.uniform(0.4, 1)
    cover = cover.clip(0, 0.8)
    brightness = image.mean(axis=2, keepdims=True)
    soil = (0.5 * brightness + random.uniform(30, 70)) * (random.uniform(0.7, 0.95), 0.95, 1.05)
    return np.asarray(image + cover[..., None] * (soil - image), np.uint8)


def tilted(image: Image, random: np.random.Generator, amount: float) -> Image:
    """Turned, and seen from an angle, by up to `amount` of its size at each corner."""
    width, height = size_of(image)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = (corners + random.uniform(-amount, amount, (4, 2)) * (width, height)).astype(np.float32)
    matrix = cv2.getPerspectiveTransform(corners, moved)
    return np.asarray(
        cv2.warpPerspective(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )

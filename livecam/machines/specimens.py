"""A photo made ready for fitting: its machine, seen as it is and as footage would show it."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from livecam import boxes
from livecam.images import Image, resized, scaled, size_of
from livecam.machines import augment, describing
from livecam.machines.describing import Description, describe
from livecam.machines.locating import Spot, find_all
from livecam.machines.network import Network
from livecam.machines.photos import NO_MACHINE, UNLABELLED, Photo

CLEAN_VIEWS = 2
ALTERED_VIEWS, ALTERED_DECOY_VIEWS = 20, 3
_DECOYS_PER_PHOTO = 2
_NARROWEST = 32


@dataclass(frozen=True)
class Specimen:
    photo: Photo
    views: list[Description]
    """The crop, its mirror image, then altered views."""
    finder_score: float


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:10]


def prominence(spot: Spot) -> float:
    """The machine that a photo is of is large and clear."""
    return float(spot.score**2 * boxes.area(spot.box) ** 0.5)


def specimens_in(network: Network, image: Image, photo: Photo) -> list[Specimen]:
    """A photo's main machine or, if it has none, what the finder mistook for one."""
    spots = find_all(network, image)
    if photo.name == NO_MACHINE:
        spots = spots[:_DECOYS_PER_PHOTO] or [Spot(np.array([0.0, 0, *size_of(image)]), 0.0)]
    else:
        spots = sorted(spots, key=prominence)[-1:]
    specimens = [specimen_of(network, image, spot, photo) for spot in spots]
    if photo.kind == "combine":  # No photo shows a blue one, so blue would come to mean tractor.
        repainted, unbranded = image[..., ::-1].copy(), replace(photo, name=UNLABELLED)
        specimens += [specimen_of(network, repainted, spot, unbranded) for spot in spots]
    return specimens


def specimen_of(network: Network, image: Image, spot: Spot, photo: Photo) -> Specimen:
    crop = describing.crop_of(image, spot.box)
    random = np.random.default_rng(zlib.crc32(crop[::8, ::8].tobytes()))
    views = [describe(network, crop), describe(network, crop, mirror=True)]
    for index in range(ALTERED_DECOY_VIEWS if photo.name == NO_MACHINE else ALTERED_VIEWS):
        views.append(describe(network, _altered(image, spot.box, random), mirror=bool(index % 2)))
    return Specimen(photo, views, spot.score)


def _altered(image: Image, box: boxes.Box, random: np.random.Generator) -> Image:
    cut = 0.3 if random.random() < 0.35 else 0.08  # Sometimes partly out of the frame.
    crop = describing.crop_of(
        image, box + random.uniform(-0.12, cut, 4) * boxes.extent(box) * (1, 1, -1, -1)
    )
    width = float(describing.SIZE[0])
    if random.random() < 0.5:
        width = np.exp(random.uniform(np.log(_NARROWEST), np.log(300)))
    crop = resized(crop, scaled(size_of(crop), min(1, width / crop.shape[1])))
    if random.random() < 0.4:
        crop = augment.muddied(crop, random)
    if random.random() < 0.4:
        crop = augment.tilted(crop, random, 0.08)
    return augment.degraded(augment.relit(crop, random), random, smallest=0.6)

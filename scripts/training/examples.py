"""The reference photos as the brand model sees them. They are kept, as they take ten minutes."""

import pickle
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from rich.progress import track

from livecam.imaging.images import Size, size_of
from livecam.machines import paint
from livecam.machines.brands import augment, features
from livecam.machines.brands.features import View
from livecam.machines.detector import Examination
from livecam.machines.network import finder
from livecam.machines.network.mobilenet import MobileNet
from livecam.machines.network.models import Models, shared_models
from livecam.machines.network.weights import ALL_WEIGHTS, MOBILENET
from livecam.machines.training.photos import NO_MACHINE, UNLABELLED, Photo
from livecam.runtime.threads import parallel_map
from livecam.sources.pictures import read_picture
from scripts.reference import WORK, farm_photos, folds_by_source

KEPT = WORK / "examples.pickle"
FOOTAGE_VIEWS = {NO_MACHINE: 2, UNLABELLED: 1}
BRANDED_FOOTAGE_VIEWS = 3
MOST_FALSE_BOXES = 3


@dataclass(frozen=True)
class Example:
    photo: Photo
    size: Size
    examinations: list[Examination]
    altered: list[View]
    """As footage would show the first of those. Their lettering is not read."""

    @property
    def clean(self) -> list[View]:
        """Its main machine or, if it has none, what the finder mistook for one."""
        count = MOST_FALSE_BOXES if self.photo.name == NO_MACHINE else 1
        return [one.view for one in self.examinations[:count]]

    @property
    def fold(self) -> int:
        return folds_by_source()[self.photo.source]


@cache
def all_models() -> Models:
    models = shared_models(None)
    models.fetch()
    for weights in ALL_WEIGHTS:
        models.require(weights)
    return models


@cache
def held_out_finder(fold: int) -> MobileNet:
    return MobileNet(all_models().path(MOBILENET), WORK / f"finder-{fold}.safetensors")


def example_of(photo: Photo) -> Example:
    """Each photo is seen by a finder that was not trained on it, as users' photos will be."""
    network = held_out_finder(folds_by_source()[photo.source])
    embed, read = all_models().embedder(), all_models().text_reader()
    image = read_picture(photo.path)
    detections = sorted(finder.find_all(network, image), key=finder.prominence, reverse=True)
    examinations = []
    for found in detections:
        crop = features.crop_of(network, features.cut_out(image, found.box), found.score)
        view = features.view_of(crop, embed, read if features.is_legible(crop) else None)
        examinations.append(Examination(found, crop.screening, paint.swatches(crop.pixels), view))
    if not examinations:
        return Example(photo, size_of(image), [], [])

    box, score = detections[0].box, detections[0].score
    random = np.random.default_rng(zlib.crc32(image[::8, ::8].tobytes()))
    count = FOOTAGE_VIEWS.get(photo.name, BRANDED_FOOTAGE_VIEWS)
    crops = [augment.as_footage(image, box, random) for _ in range(count)]
    if photo.name != UNLABELLED:
        sharp = random.random() < 0.5
        night = features.cut_out(image, box) if sharp else augment.as_footage(image, box, random)
        crops.append(augment.colourless(night))
    altered = [features.view_of(features.crop_of(network, crop, score), embed) for crop in crops]
    return Example(photo, size_of(image), examinations, altered)


@cache
def all_examples() -> list[Example]:
    newest_finder = max(path.stat().st_mtime for path in WORK.glob("finder-*.safetensors"))
    if not KEPT.exists() or KEPT.stat().st_mtime < newest_finder:
        photos = farm_photos()
        found = list(track(parallel_map(example_of, photos), "Viewing", len(photos)))
        KEPT.write_bytes(pickle.dumps(found))
    return pickle.loads(KEPT.read_bytes())


def examples() -> list[Example]:
    """Those in which the finder found something."""
    return [example for example in all_examples() if example.examinations]

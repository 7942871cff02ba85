"""Detectors whose finder and brand model have not seen a given source."""

from functools import cache

from livecam.machines.detector import Detector
from livecam.machines.liveries import Liveries
from livecam.machines.naming import Namer
from livecam.machines.network import Network
from livecam.machines.photos import Photo, read_folder, split_by_source
from livecam.machines.teaching import load_model
from scripts.reference import WORK, data_folder


@cache
def photos() -> list[Photo]:
    return read_folder(data_folder() / "farm")


@cache
def _folds() -> dict[str, int]:
    pairs = zip(photos(), split_by_source(photos()), strict=True)
    return {photo.source: int(fold) for photo, fold in pairs}


@cache
def of_fold(fold: int) -> Detector:
    network = Network(finder=WORK / f"finder-{fold}.safetensors")
    model = load_model(WORK / f"brands-{fold}.safetensors", network)
    return Detector(network, Namer(model, Liveries()))


def fold_of(source: str) -> int | None:
    return _folds().get(source)


def without(source: str) -> Detector:
    fold = fold_of(source)
    return Detector.load() if fold is None else of_fold(fold)

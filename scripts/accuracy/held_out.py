"""Detectors whose finder and brand model have not seen a given source."""

from dataclasses import replace
from functools import cache

from livecam.machines.detector import Detector
from scripts.reference import folds_by_source
from scripts.training.examples import all_models, held_out_finder


@cache
def of_fold(fold: int) -> Detector:
    namer = Detector.load().namer
    unseen = replace(namer, model=namer.knowledge.held_out[fold])
    return Detector(all_models(), unseen, network=held_out_finder(fold))


def without(source: str) -> Detector:
    fold = folds_by_source().get(source)
    return Detector.load() if fold is None else of_fold(fold)

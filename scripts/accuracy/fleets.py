"""Teaching from five photos each of makes that have been struck from the built-in model."""

from dataclasses import replace
from functools import reduce

import numpy as np

from livecam.cli.console import print_table
from livecam.machines.brands import fleet
from livecam.machines.brands.cues import features_of
from livecam.machines.brands.makes import Catalogue
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.detector import Detector
from livecam.machines.training.evaluation import Answer, Rate
from livecam.machines.training.photos import FOLDS, MAIN_BRANDS
from livecam.teaching.examples import LEAST_PHOTOS
from scripts.accuracy import held_out
from scripts.accuracy.photos import rates
from scripts.training.examples import all_models, examples

MAKES = "gomselmash", "landini", "mccormick", "jcb", "sonalika", "steyr"


def _ignorant(namer: Namer) -> Namer:
    kept = [e.clean[0] for e in examples() if e.photo.name not in (*MAKES, NO_MACHINE)]
    background = np.array([features_of(view) for view in kept])
    built_in = replace(namer.built_in, background_levels=background, background_scales=1.0)
    catalogue = reduce(Catalogue.without, MAKES, namer.catalogue)
    return replace(namer, built_in=built_in, catalogue=catalogue)


def _trial(only: bool, fold: int) -> tuple[list[Answer], list[Answer]]:
    """The other brands' photos must be new to the model too, so each trial takes one fold's."""
    others = [e for e in examples() if e.photo.name in MAIN_BRANDS and e.fold == fold]
    random, shown, tests = np.random.default_rng(fold), [], []
    for make in MAKES:
        own = list(random.permutation([e for e in examples() if e.photo.name == make]))
        shown, tests = shown + own[:LEAST_PHOTOS], tests + own[LEAST_PHOTOS:]
    namer = _ignorant(held_out.of_fold(fold).namer)
    views = [[*example.clean, *example.altered[:-1]] for example in shown]
    taught = fleet.fit(
        [replace(one.photo, source=str(one.photo.path)) for one in shown], views, namer
    )
    detector = Detector(all_models(), replace(namer, taught=taught, only_taught=only))
    own, rest = (
        [Answer(e.photo, detector.machines_among(e.examinations, e.size)) for e in group]
        for group in (tests, others)
    )
    return own, rest


def measure() -> None:
    rows = []
    for title, only in (("On top of the built-in brands", False), ("--only", True)):
        trials = [_trial(only, fold) for fold in range(FOLDS)]
        own, others = ([answer for trial in trials for answer in trial[i]] for i in (0, 1))
        rows.append((title, *rates(own), Rate.of(answer.shown in MAKES for answer in others)))
    header = "Top candidate right", "Named right", "Named wrong", "Main brands given a taught name"
    print_table("Six makes taught from five photos each", ("", *header), rows)

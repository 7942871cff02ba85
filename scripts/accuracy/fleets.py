"""Teaching from five photos each of makes that the built-in model has never seen."""

from dataclasses import replace

import numpy as np

from livecam.cli.console import print_table
from livecam.machines import teaching
from livecam.machines.detector import Detector
from livecam.machines.evaluation import Answer, Rate
from livecam.machines.liveries import Liveries
from livecam.machines.model import Exemplars
from livecam.machines.model_file import Lesson
from livecam.machines.naming import Namer
from livecam.machines.photos import MAIN_BRANDS
from livecam.sources.pictures import read_picture
from livecam.threads import in_order
from scripts.accuracy import held_out
from scripts.accuracy.photos import rates

MAKES = "gomselmash", "landini", "mccormick", "jcb", "sonalika", "steyr"


def _ignorant(detector: Detector):
    """The model without its photos of these makes."""
    model, old = detector.namer.model, detector.namer.model.exemplars
    keep = [name not in MAKES for name in old.names]
    lists = (
        [item for item, kept in zip(x, keep, strict=True) if kept]
        for x in (old.names, old.kinds, old.sources)
    )
    return replace(model, exemplars=Exemplars(old.codes[keep], *lists))


def _trial(only: bool, seed: int) -> tuple[list[Answer], list[Answer]]:
    # The other brands' photos must be new to the model too, so each trial takes one fold's.
    others = [
        p for p in held_out.photos() if p.name in MAIN_BRANDS and held_out.fold_of(p.source) == seed
    ]
    detector, random = held_out.without(others[0].source), np.random.default_rng(seed)
    base, lessons, tests = _ignorant(detector), [], []
    for make in MAKES:
        own = [photo for photo in held_out.photos() if photo.name == make]
        own = [replace(own[i], source=str(own[i].path)) for i in random.permutation(len(own))]
        lessons += [
            teaching.lesson_from(p, detector.namer.model, detector.network)
            for p in own[: teaching.LEAST_PHOTOS]
        ]
        tests += own[teaching.LEAST_PHOTOS :]
    usable = [lesson for lesson in lessons if isinstance(lesson, Lesson)]
    taught = Detector(
        detector.network, Namer(teaching.learn(usable, only, base, detector.network)[0], Liveries())
    )
    own, rest = (
        list(in_order(lambda p: Answer(p, taught.identify(read_picture(p.path))), group))
        for group in (tests, others)
    )
    return own, rest


def measure() -> None:
    rows = []
    for title, only in (("On top of the built-in brands", False), ("--only", True)):
        trials = [_trial(only, seed) for seed in range(3)]
        own, others = ([answer for trial in trials for answer in trial[i]] for i in (0, 1))
        rows.append((title, *rates(own), Rate.of(answer.shown in MAKES for answer in others)))
    header = (
        "",
        "Top candidate right",
        "Named right",
        "Named wrong",
        "Main brands given a taught name",
    )
    print_table("Six makes taught from five photos each", header, rows)

"""Measuring the detector on labelled photos, as a user would meet it."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from livecam.color.video.quantizer import Quantizer
from livecam.errors import SourceError
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.detector import Detector
from livecam.machines.machine import SEVERAL, UNKNOWN, Machine, classic_verdict
from livecam.machines.training.photos import MAIN_BRANDS, UNLABELLED, Photo, digest
from livecam.sources.pictures import read_picture

CONFIDENCE_BANDS = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95, 1.0)


@dataclass(frozen=True)
class Answer:
    """The largest machine is the photo's. Without one, any name counts against the detector."""

    photo: Photo
    machines: list[Machine]
    classic: str | None = None

    @property
    def top(self) -> str | None:
        return next((c.brand for m in self.machines[:1] for c in m.candidates), None)

    @property
    def shown(self) -> str | None:
        machines = self.machines if self.photo.name == NO_MACHINE else self.machines[:1]
        return next((machine.brand for machine in machines if machine.brand), None)


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[object]) -> "Rate":
        values = [bool(outcome) for outcome in outcomes]
        return cls(sum(values), len(values))

    def __str__(self) -> str:
        return f"{self.hits / self.total:.1%} ({self.hits}/{self.total})" if self.total else "-"


def answer(photo: Photo, detector: Detector) -> Answer | None:
    """None, with a message, for a file that cannot be read."""
    try:
        image = read_picture(photo.path)
    except SourceError as error:
        logging.getLogger(__name__).error("%s", error)
        return None
    verdict = classic_verdict(Quantizer().quantize(image).palette).verdict
    return Answer(
        photo, detector.identify(image), None if verdict in (UNKNOWN, SEVERAL) else verdict
    )


def detectors_for(photos: Sequence[Photo], detector: Detector) -> list[Detector]:
    """A reference photo gets a brand model that was fitted without the photo's source."""
    namer = detector.namer
    namers = (replace(namer, model=model) for model in namer.built_in.held_out)
    held_out = [Detector(detector.models, one) for one in namers]
    folds = [namer.built_in.folds.get(key) for key in _digests(photos)]
    return [detector if fold is None else held_out[fold] for fold in folds]


def count_taught(photos: Sequence[Photo], detector: Detector) -> int:
    """How many of these the detector's names were taught from."""
    taught = {example.digest for example in detector.fleet.examples} if detector.fleet else set()
    return sum(key in taught for key in _digests(photos)) if taught else 0


def _digests(photos: Sequence[Photo]) -> list[str]:
    """A file that cannot be read is reported when it is measured."""
    return [
        digest(one.path) if os.access(one.path, os.R_OK) and one.path.is_file() else ""
        for one in photos
    ]


def report(answers: Sequence[Answer], namer: Namer) -> dict[str, Any]:
    brands = headline_brands(answers, namer)
    measures = summary(answers, brands).items()
    return {
        "headline_brands": brands,
        "summary": {name: {"model": ours, "classic": theirs} for name, (ours, theirs) in measures},
        "brands": per_brand(answers),
        "confusion": confusion(answers, list(dict.fromkeys([*brands, *MAIN_BRANDS]))),
        "calibration": calibration(answers),
    }


def headline_brands(answers: Sequence[Answer], namer: Namer) -> list[str]:
    present = {answer.photo.name for answer in answers}
    for choice in ([one.name for one in namer.taught], MAIN_BRANDS, namer.makes):
        if brands := [brand for brand in choice if brand in present]:
            return brands
    return []


def summary(answers: Sequence[Answer], brands: Sequence[str]) -> dict[str, tuple[Rate, Rate]]:
    """Each measure for the model, and for the classic rule."""
    main = [a for a in answers if a.photo.name in brands]
    branded = [a for a in answers if a.photo.name not in (NO_MACHINE, UNLABELLED)]
    others = [a for a in branded if a.photo.name not in brands]
    empty = [a for a in answers if a.photo.name == NO_MACHINE]
    kinds = [a for a in answers if a.photo.kind in ("tractor", "combine") and a.machines]

    def both(measure: Callable[[Callable[[Answer], str | None]], Rate]) -> tuple[Rate, Rate]:
        return measure(lambda a: a.shown), measure(lambda a: a.classic)

    return {
        "top_right": (
            Rate.of(a.top == a.photo.name for a in main),
            Rate.of(a.classic == a.photo.name for a in main),
        ),
        "shown_right": both(lambda of: Rate.of(of(a) == a.photo.name for a in branded if of(a))),
        "named": both(lambda of: Rate.of(map(of, main))),
        "named_right": both(lambda of: Rate.of(of(a) == a.photo.name for a in main)),
        "others_named_right": both(lambda of: Rate.of(of(a) == a.photo.name for a in others)),
        "named_without_machine": both(lambda of: Rate.of(map(of, empty))),
        "found": (Rate.of(a.machines for a in branded), Rate(0, 0)),
        "found_without_machine": (Rate.of(a.machines for a in empty), Rate(0, 0)),
        "kind_right": (Rate.of(a.machines[0].kind == a.photo.kind for a in kinds), Rate(0, 0)),
        "combines_right": (
            Rate.of(a.machines[0].kind == "combine" for a in kinds if a.photo.kind == "combine"),
            Rate(0, 0),
        ),
    }


def per_brand(answers: Sequence[Answer]) -> dict[str, dict[str, Rate]]:
    table = {}
    for name, _ in Counter(answer.photo.name for answer in answers).most_common():
        own = [answer for answer in answers if answer.photo.name == name]
        if name not in (NO_MACHINE, UNLABELLED):
            table[name] = {
                "top_right": Rate.of(a.top == name for a in own),
                "named_right": Rate.of(a.shown == name for a in own),
                "named_wrong": Rate.of(a.shown not in (name, None) for a in own),
                "classic_right": Rate.of(a.classic == name for a in own),
            }
    return table


def confusion(answers: Sequence[Answer], brands: Sequence[str]) -> dict[str, Counter[str]]:
    """Top candidates for each truth. Names outside `brands` count as `other`."""

    def column(name: str | None) -> str:
        if name is None or name == NO_MACHINE:
            return NO_MACHINE
        return name if name in brands else "other"

    table: dict[str, Counter[str]] = {name: Counter() for name in (*brands, "other", NO_MACHINE)}
    for one in (answer for answer in answers if answer.photo.name != UNLABELLED):
        table[column(one.photo.name)][column(one.top)] += 1
    return table


def calibration(answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """For bands of confidence: its mean, and how often the top candidate was right."""
    known = [a for a in answers if a.top and a.photo.name != UNLABELLED]
    confidence = np.array([answer.machines[0].confidence for answer in known])
    right = np.array([answer.top == answer.photo.name for answer in known])
    bands = np.digitize(confidence, CONFIDENCE_BANDS[1:-1])
    return [
        {
            "confidence": float(confidence[bands == band].mean()),
            "right": Rate.of(right[bands == band]),
        }
        for band in np.unique(bands)
    ]

"""Measuring the detector on labelled photos, as a user would meet it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from livecam.color.quantizer import Quantizer
from livecam.errors import SourceError
from livecam.machines.classic import SEVERAL, UNKNOWN, classic_verdict
from livecam.machines.detector import Detector
from livecam.machines.machine import Machine
from livecam.machines.model import BrandModel
from livecam.machines.network import Network
from livecam.machines.photos import (
    FOLDS,
    MAIN_BRANDS,
    NO_MACHINE,
    UNLABELLED,
    Photo,
    split_by_source,
)
from livecam.machines.specimens import Specimen, digest, specimens_in
from livecam.sources.pictures import read_picture
from livecam.threads import in_order

Tick = Callable[[], None]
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


def known_photos(photos: Sequence[Photo], model: BrandModel) -> int:
    """How many of these the model was fitted on."""
    fitted = set(model.photos)
    return sum(photo.path.is_file() and digest(photo.path) in fitted for photo in photos)


def can_cross_validate(photos: Sequence[Photo]) -> bool:
    """Every fold needs main brands and pictures without a machine, from sources of its own."""
    sources = Counter(name for name, _ in {(photo.name, photo.source) for photo in photos})
    grouped = len({photo.source for photo in photos}) < len(photos) / 2
    return grouped and all(sources[name] >= FOLDS for name in (*MAIN_BRANDS, NO_MACHINE))


def held_out_detectors(photos: Sequence[Photo], detector: Detector, tick: Tick) -> list[Detector]:
    """For each photo, a detector whose brand model has not seen the photo's source."""
    folds = split_by_source(photos)
    models = fold_models(collect(photos, [detector.network] * len(photos), tick), folds)
    detectors = [Detector(detector.network, detector.namer.on(model)) for model in models]
    return [detectors[fold] for fold in folds]


def collect(
    photos: Sequence[Photo], networks: Sequence[Network], tick: Tick
) -> list[list[Specimen]]:
    """Each photo's specimens, by the network beside it."""

    def of_photo(pair: tuple[Photo, Network]) -> list[Specimen]:
        tick()
        with suppress(SourceError):  # Reported when the photo is measured.
            return specimens_in(pair[1], read_picture(pair[0].path), pair[0])
        return []

    return list(in_order(of_photo, zip(photos, networks, strict=True)))


def fold_models(specimens: Sequence[list[Specimen]], folds: Iterable[int]) -> list[BrandModel]:
    """For each fold, a model and its threshold fitted on the other folds alone."""
    from livecam.machines.fitting import fit_model

    pairs = list(zip(specimens, folds, strict=True))
    return [
        fit_model([one for own, its in pairs if its != fold for one in own], network="")
        for fold in range(FOLDS)
    ]


def report(answers: Sequence[Answer], model: BrandModel) -> dict[str, Any]:
    brands = headline_brands(answers, model)
    measures = summary(answers, brands).items()
    return {
        "headline_brands": brands,
        "summary": {name: {"model": ours, "classic": theirs} for name, (ours, theirs) in measures},
        "brands": per_brand(answers),
        "confusion": confusion(answers, model.brands),
        "calibration": calibration(answers),
    }


def headline_brands(answers: Sequence[Answer], model: BrandModel) -> list[str]:
    present = {answer.photo.name for answer in answers}
    for choice in (model.taught, MAIN_BRANDS, model.brands):
        if brands := [brand for brand in choice if brand in present]:
            return brands
    return []


def summary(answers: Sequence[Answer], brands: Sequence[str]) -> dict[str, tuple[Rate, Rate]]:
    """Each measure for the model, and for the classic rule."""
    main = [a for a in answers if a.photo.name in brands]
    branded = [a for a in answers if a.photo.name not in (NO_MACHINE, UNLABELLED)]
    empty = [a for a in answers if a.photo.name == NO_MACHINE]
    kinds = [a for a in answers if a.photo.kind in ("tractor", "combine")]

    def both(measure: Callable[[Callable[[Answer], str | None]], Rate]) -> tuple[Rate, Rate]:
        return measure(lambda a: a.shown), measure(lambda a: a.classic)

    return {
        "top_right": (
            Rate.of(a.top == a.photo.name for a in main),
            Rate.of(a.classic == a.photo.name for a in main),
        ),
        "shown_right": both(lambda of: Rate.of(of(a) == a.photo.name for a in branded if of(a))),
        "named": both(lambda of: Rate.of(map(of, main))),
        "named_without_machine": both(lambda of: Rate.of(map(of, empty))),
        "found": (Rate.of(a.machines for a in branded), Rate(0, 0)),
        "found_without_machine": (Rate.of(a.machines for a in empty), Rate(0, 0)),
        "kind_right": (
            Rate.of(a.machines[0].kind == a.photo.kind for a in kinds if a.machines),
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
        return NO_MACHINE if name in (None, NO_MACHINE) else name if name in brands else "other"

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

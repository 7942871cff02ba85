"""Calibrating taught names, by teaching as users do: one machine, one yard's fleet, or a make.

In each trial the name belongs to whatever is as like its photos as they are like each other.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from livecam.machines.brands.cues import features_of
from livecam.machines.brands.features import View
from livecam.machines.brands.namer import Namer
from livecam.machines.brands.taught import Sample, fit_names
from livecam.machines.training.photos import NO_MACHINE, UNLABELLED, Photo
from livecam.teaching.examples import LEAST_PHOTOS
from scripts.reference import is_for_fitting
from scripts.training import regression
from scripts.training.examples import Example
from scripts.training.fitting import CALIBRATION_RIDGE, Folds

STRANGERS = 60
# The weight of a trial's own machines, of those that are most like them, and of all the rest.
OWN, LOOKALIKES, OTHERS = 1.0, 1.5, 1.25

Views = list[View]


@dataclass(frozen=True)
class Outcome:
    fold: int
    terms: dict[str, float]
    is_own: bool
    weight: float


def outcomes_of_teaching(examples: list[Example], namers: list[Namer]) -> list[Outcome]:
    """`namers` have each not seen one fold."""
    machines = [e for e in examples if e.photo.name != NO_MACHINE and is_for_fitting(e.photo)]
    branded = [e for e in machines if e.photo.name != UNLABELLED]
    groups = defaultdict(list)
    for example in branded:
        groups[example.photo.name, example.photo.source].append(example)
    random, outcomes = np.random.default_rng(0), []

    def some(chosen: Iterable[Example]) -> list[Example]:
        return list(random.permutation(list(chosen)))[:STRANGERS]

    def trial(examples: list[Views], own: Views, alike: list[Example], unseen: Callable) -> None:
        strangers = some(e for e in branded if e.photo.name != make)
        tests = {OWN: own, LOOKALIKES: _views(alike), OTHERS: _views(strangers)}
        background = np.array([features_of(e.clean[0]) for e in machines if not unseen(e.photo)])
        outcomes.extend(_trial(examples, tests, namers[group[0].fold], background, group[0].fold))

    for (make, source), group in groups.items():
        if len(group) < LEAST_PHOTOS:
            continue
        of_make = some(e for e in branded if e.photo.name == make)
        elsewhere = [e for e in of_make if e.photo.source != source]
        neighbours = some(e for e in branded if e.photo.source == source and e.photo.name != make)

        def of_source(photo: Photo, source: str = source) -> bool:
            return photo.source == source

        for one in some(group)[:2]:
            *examples, own = random.permutation([*one.clean, *one.altered[:-1]])
            trial([[view] for view in examples], [own], elsewhere + neighbours, of_source)
        for pool, alike, unseen in (
            (some(group), elsewhere + neighbours, of_source),
            (of_make, neighbours, lambda photo, make=make: photo.name == make),
        ):
            examples = [[*e.clean, *e.altered[:-1]] for e in pool[:LEAST_PHOTOS]]
            trial(examples, _views(pool[LEAST_PHOTOS:]), alike, unseen)
    return outcomes


def _views(examples: list[Example]) -> Views:
    """One in four is as footage would show it."""
    return [e.altered[0] if index % 4 == 3 else e.clean[0] for index, e in enumerate(examples)]


def _trial(examples: list[Views], tests: dict, namer: Namer, background: np.ndarray, fold: int):
    samples = [
        Sample(
            "taught",
            str(number),
            np.array(list(map(features_of, views))),
            namer.posterior(views[0]).makes,
        )
        for number, views in enumerate(examples)
    ]
    (taught,) = fit_names(samples, {"taught": None}, namer.makes, background)
    for weight, views in tests.items():
        for view in views:
            makes = dict(zip(namer.makes, namer.posterior(view).makes.tolist(), strict=False))
            terms = taught.terms(features_of(view), makes)
            yield Outcome(fold, terms, weight == OWN, weight / len(views))


def taught_weights(outcomes: list[Outcome], folds: Folds) -> dict[str, float]:
    own = [outcome for outcome in outcomes if outcome.fold in folds]
    terms, truths = [one.terms for one in own], [one.is_own for one in own]
    return regression.binary(terms, truths, np.array([o.weight for o in own]), CALIBRATION_RIDGE)

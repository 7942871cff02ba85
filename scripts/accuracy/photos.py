"""The reference photos, each judged by a finder and a model that have not seen its source."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from livecam.cli.console import print_table
from livecam.cli.machines import MEASURES
from livecam.machines.brands.namer import NO_MACHINE
from livecam.machines.detector import Detector
from livecam.machines.training import evaluation
from livecam.machines.training.evaluation import Answer, Rate
from livecam.machines.training.photos import MAIN_BRANDS, UNLABELLED
from scripts.accuracy import held_out
from scripts.reference import is_wild
from scripts.training.examples import Example, all_examples, all_models

SETS = "farm/wild", "farm/photos"
FARM_SIZE = 3
RED_MAKES = "massey-ferguson", "case-ih", "mahindra", "belarus", "international", "mccormick"


@cache
def _detector(fold: int, expected: tuple[str, ...], struck: str, reads: bool) -> Detector:
    namer = held_out.of_fold(fold).namer
    namer = replace(namer, expected=frozenset(expected), catalogue=namer.catalogue.without(struck))
    # The views are there already, so all that is asked of the models is whether they can read.
    return Detector(all_models() if reads else SimpleNamespace(has=lambda *_: False), namer)


def judged(example: Example, expected=(), struck: str = "", reads: bool = True) -> Answer:
    found = example.examinations
    if not reads:
        found = [replace(one, view=replace(one.view, lettering=[])) for one in found]
    detector = _detector(example.fold, tuple(sorted(expected)), struck, reads)
    return Answer(example.photo, detector.machines_among(found, example.size))


def rates(answers) -> tuple[Rate, Rate, Rate]:
    return (
        Rate.of(a.top == a.photo.name for a in answers),
        Rate.of(a.shown == a.photo.name for a in answers),
        Rate.of(a.shown not in (a.photo.name, None) for a in answers),
    )


def _by_set(answers: list[Answer]) -> list[list[Answer]]:
    return [[a for a in answers if is_wild(a.photo) == wild] for wild in (True, False)]


def _print_summary(title: str, answers: list[Answer]) -> None:
    wild, tidy = (evaluation.summary(own, MAIN_BRANDS) for own in _by_set(answers))
    rows = [(MEASURES[name], wild[name][0], tidy[name][0]) for name in wild]
    print_table(title, ("Measure", *SETS), rows)


def _row(title: str, answers: list[Answer], outcome: Callable[[Answer], object]) -> tuple:
    return title, *(Rate.of(map(outcome, own)) for own in _by_set(answers))


def _is_right(answer: Answer) -> bool:
    return answer.shown == answer.photo.name


def _is_wrong(answer: Answer) -> bool:
    return answer.shown not in (answer.photo.name, None)


def _print_priors(branded: list[Example]) -> None:
    """Farms of three main brands: a machine of the farm, and a visitor of any other make."""
    own, visitors = [], []
    for index, example in enumerate(branded):
        others = [brand for brand in MAIN_BRANDS if brand != example.photo.name]
        others = np.random.default_rng(index).permutation(others).tolist()
        visitors.append(judged(example, others[:FARM_SIZE]))
        if example.photo.name in MAIN_BRANDS:
            own.append(judged(example, (example.photo.name, *others[: FARM_SIZE - 1])))
    red = [judged(e, ("john-deere", "zetor")) for e in branded if e.photo.name in RED_MAKES]
    struck = [judged(example, struck=example.photo.name) for example in branded]
    rows = [
        _row("--brands: a listed main brand is named right", own, _is_right),
        _row("--brands: a visitor takes a listed name", visitors, _is_wrong),
        _row("--brands john-deere,zetor: a red visitor does", red, _is_wrong),
        _row("A make that is struck from the list takes another name", struck, _is_wrong),
    ]
    print_table("Other lists of makes", ("", *SETS), rows)


def measure() -> None:
    answers = [judged(example) for example in all_examples()]
    _print_summary("Photos", answers)
    _print_summary("Without the text models", [judged(e, reads=False) for e in all_examples()])
    brands = evaluation.per_brand(answers)
    rows = [(name, *list(own.values())[:3]) for name, own in brands.items()]
    header = "Make", "Top candidate right", "Named right", "Named wrong"
    print_table("Makes with 20 photos or more", header, [r for r in rows if r[1].total >= 20])
    bands = [(f"{b['confidence']:.2f}", b["right"]) for b in evaluation.calibration(answers)]
    print_table("Calibration", ("Mean confidence", "Top candidate right"), bands)
    _print_priors([e for e in all_examples() if e.photo.name not in (NO_MACHINE, UNLABELLED)])

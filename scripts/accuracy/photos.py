"""The reference photos, each judged by a finder and a model that have not seen its source."""

import numpy as np

from livecam.cli.console import print_table
from livecam.cli.evaluate import print_report
from livecam.machines import evaluation
from livecam.machines.detector import as_machine
from livecam.machines.evaluation import Answer, Rate
from livecam.machines.liveries import Liveries
from livecam.machines.naming import Namer
from livecam.machines.photos import MAIN_BRANDS
from livecam.sources.pictures import read_picture
from livecam.threads import in_order
from scripts.accuracy import held_out

FARM_SIZE = 3


def measure() -> None:
    photos = held_out.photos()
    answers = list(in_order(lambda p: evaluation.answer(p, held_out.without(p.source)), photos))
    print_report(evaluation.report(answers, held_out.without("").namer.model))
    _measure_brands_option([answer for answer in answers if answer.photo.name in MAIN_BRANDS])


def _measure_brands_option(answers: list[Answer]) -> None:
    """Farms of three brands: a machine of the farm, and a visitor of another brand."""

    def on_farms(index: int) -> tuple[Answer, Answer]:
        photo = answers[index].photo
        others = [brand for brand in MAIN_BRANDS if brand != photo.name]
        others = np.random.default_rng(index).permutation(others).tolist()
        detector = held_out.without(photo.source)
        observations = detector.observations(read_picture(photo.path))
        farms = (photo.name, *others[: FARM_SIZE - 1]), tuple(others[:FARM_SIZE])
        namers = (Namer(detector.namer.model, Liveries(), farm) for farm in farms)
        own, visitor = (
            Answer(
                photo,
                [
                    as_machine(1, n.verdict(s.evidence), s.spot.box, s.swatches, (1, 1))
                    for s in observations
                ],
            )
            for n in namers
        )
        return own, visitor

    own, visitors = zip(*in_order(on_farms, range(len(answers))), strict=True)
    print_table(
        "--brands, on photos of the eight main brands",
        ("", "Top candidate right", "Named right", "Named wrong"),
        [
            (title, *rates(group))
            for title, group in (("Not given", answers), ("Listed", own), ("Not listed", visitors))
        ],
    )


def rates(answers) -> tuple[Rate, Rate, Rate]:
    return (
        Rate.of(a.top == a.photo.name for a in answers),
        Rate.of(a.shown == a.photo.name for a in answers),
        Rate.of(a.shown not in (a.photo.name, None) for a in answers),
    )

"""`livecam evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import print_table, progress_bar

MEASURES = {
    "top_right": "Top candidate is right, headline brands",
    "shown_right": "Shown names that are right, all branded photos",
    "named": "Photos of the headline brands that get a name",
    "named_right": "Photos of the headline brands that get the right name",
    "others_named_right": "Photos of other brands that get the right name",
    "named_without_machine": "Pictures with no machine that get a name",
    "found": "Branded photos in which a machine is found",
    "found_without_machine": "Pictures with no machine that get a box",
    "kind_right": "Tractor or combine is right",
    "combines_right": "Combines that are called a combine",
}

log = logging.getLogger(__name__)


@options.taking(options.machine_group)
def evaluate(
    folder: Annotated[
        Path, typer.Argument(help="One sub-folder of photos for each name, or a photos.csv.")
    ],
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Measure a model on labelled photos, beside the classic rule.

    On the photos that the built-in model was fitted on, it cross-validates by source.
    """
    from livecam.machines.detector import Detector
    from livecam.machines.training import evaluation
    from livecam.machines.training.photos import read_folder
    from livecam.threads import in_order

    photos = read_folder(folder)
    detector = Detector.load(**given, progress=progress_bar, names_needed=True)
    detectors = evaluation.detectors_for(photos, detector)
    if known := sum(one is not detector for one in detectors):
        log.info(
            "%d of these are reference photos: they are named with whole sources held out", known
        )
    if taught := evaluation.count_taught(photos, detector):
        log.warning("%d of these photos were used to fit the model, which flatters it", taught)
    answers = []
    with progress_bar("Measuring", len(photos)) as advance:
        for answer in in_order(
            lambda pair: evaluation.answer(*pair), zip(photos, detectors, strict=True)
        ):
            answers += [answer] if answer else []
            advance(1)
    report = evaluation.report(answers, detector.namer)
    if as_json:
        print(json.dumps(report, default=vars))
    else:
        print_report(report)
    return int(len(answers) < len(photos))


def print_report(report: dict[str, Any]) -> None:
    print_table(
        "Headline brands: " + ", ".join(report["headline_brands"]),
        ("Measure", "Model", "Classic"),
        [
            (MEASURES[name], rates["model"], rates["classic"])
            for name, rates in report["summary"].items()
        ],
    )
    print_table(
        "By brand",
        ("Brand", "Top candidate right", "Named right", "Named wrong", "Classic right"),
        [(name, *rates.values()) for name, rates in report["brands"].items()],
    )
    columns = list(report["confusion"])
    print_table(
        "Top candidates (columns, numbered as the rows) for each true name",
        ("", *map(str, range(1, len(columns) + 1))),
        [
            (f"{number} {name}", *(row[column] or "." for column in columns))
            for number, (name, row) in enumerate(report["confusion"].items(), 1)
        ],
    )
    print_table(
        "Calibration",
        ("Mean confidence", "Top candidate right"),
        [(f"{band['confidence']:.2f}", band["right"]) for band in report["calibration"]],
    )

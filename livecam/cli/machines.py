"""`livecam identify`, `teach`, `evaluate` and `weights`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import print_table, printable, progress_bar
from livecam.cli.options import given, taking
from livecam.errors import SourceError
from livecam.options import DetectorOptions, IdentifyOptions, TeachOptions
from livecam.options.keywords import TeachKeywords
from livecam.runtime.progress import tracked

if TYPE_CHECKING:
    from livecam.machines.machine import Machine

MEASURES = {
    "top_right": "Top candidate is right, main makes",
    "shown_right": "Shown names that are right, all makes",
    "named": "Photos of the main makes that get a name",
    "named_right": "Photos of the main makes that get the right name",
    "others_named_right": "Photos of other makes that get the right name",
    "named_without_machine": "Pictures with no machine that get a name",
    "found": "Branded photos in which a machine is found",
    "found_without_machine": "Pictures with no machine that get a box",
    "kind_right": "Tractor or combine is right",
    "combines_right": "Combines that are called a combine",
}

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("identify", cls=taking(IdentifyOptions))
def identify(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    as_json: options.Json = False,
    output: Annotated[Path | None, options.output("Save copies with names in this folder.")] = None,
) -> int:
    """Name the machines in pictures."""
    from livecam.files.folders import as_paths, files_among
    from livecam.files.pictures import picture_saver
    from livecam.machines.detector import Detector
    from livecam.machines.labels import render_machines
    from livecam.runtime.threads import parallel_map
    from livecam.sources.pictures import SUFFIXES, read_picture

    chosen = given(context, IdentifyOptions)
    files = as_paths(files)
    paths = list(files_among(files, SUFFIXES, output))
    save = picture_saver(output, paths, chosen.force, files) if output else None
    detector = Detector.load(chosen, progress_bar)

    def examine(path: Path) -> "list[Machine] | SourceError":
        try:
            image = read_picture(path)
        except SourceError as error:
            return error
        machines = detector.identify(image)
        if save:
            save(path, render_machines(image, machines))
        return machines

    rows = []
    status = 0
    with progress_bar("Identifying", len(paths)) as advance:
        for path, outcome in zip(paths, parallel_map(examine, paths), strict=True):
            if isinstance(outcome, SourceError):
                log.error("%s", outcome)
                status = 1
            if as_json:
                print(_json_line(path, outcome), flush=True)
            elif isinstance(outcome, list):
                rows += _rows(path, outcome)
            advance(1)
    if rows:
        print_table("", ("File", "Machine", "Kind", "Candidates", "Lettering", "Box"), rows)
    return status


def _json_line(path: Path, outcome: "list[Machine] | SourceError") -> str:
    if isinstance(outcome, SourceError):
        return json.dumps({"file": str(path), "machines": [], "error": str(outcome)})
    return json.dumps({"file": str(path), "machines": [machine.to_dict() for machine in outcome]})


def _rows(path: Path, machines: "list[Machine]") -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [
        (
            path,
            machine.title,
            machine.kind,
            ", ".join(f"{c.brand} {c.confidence:.0%}" for c in machine.candidates[:2]),
            ", ".join(machine.lettering),
            " ".join(map(str, machine.box)),
        )
        for machine in machines
    ]
    return rows or [(path, "no machine", "", "", "", "")]


@app.command("teach", cls=taking(TeachOptions))
def teach(
    context: typer.Context,
    folder: Annotated[
        Path,
        typer.Argument(
            help="One sub-folder of photos or videos for each name, or a sightings folder."
        ),
    ],
    output: Annotated[Path, options.output("The file in which to save what was learnt.")],
) -> int:
    """Teach livecam your own machines, from photos, videos or corrected sightings."""
    from livecam.teaching.teach import teach

    report = teach(folder, output, progress=progress_bar, **given(context, TeachKeywords))
    for problem in report.unreadable:
        log.error("%s", problem)
    print_table(
        "What to expect: each view, judged without its own photo, video or sighting",
        ("Name", "Views", "Named right", "Named wrong", "Make only, or Unknown"),
        [(n.name, n.photos, n.named, n.wrong, n.photos - n.named - n.wrong) for n in report.names],
    )
    for path in report.without_machine:
        print(f"No machine was found in {printable(str(path))}")
    log.info("Saved %s; use it with --model. %s shows what it learnt", output, report.sheet)
    return int(bool(report.unreadable))


@app.command("evaluate", cls=taking(DetectorOptions))
def evaluate(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(help="One sub-folder of photos for each name, or a photos.csv.")
    ],
    as_json: options.Json = False,
) -> int:
    """Test how well livecam names photos whose right names you know.

    On the photos that the built-in model was fitted on, it cross-validates by source.
    """
    from livecam.machines.detector import Detector
    from livecam.machines.training import evaluation
    from livecam.machines.training.photos import read_folder
    from livecam.runtime.threads import parallel_map

    photos = read_folder(folder)
    detector = Detector.load(given(context, DetectorOptions), progress_bar, names_needed=True)
    detectors = evaluation.detectors_for(photos, detector)
    if known := sum(one is not detector for one in detectors):
        log.info(
            "%d are reference photos, each named by a model that has not seen its source",
            known,
        )
    if taught := evaluation.count_taught(photos, detector):
        log.warning(
            "%d of these photos were used to fit the model, so the figures are too high", taught
        )
    pairs = zip(photos, detectors, strict=True)
    outcomes = parallel_map(lambda pair: evaluation.answer(*pair), pairs)
    answers = list(filter(None, tracked(progress_bar, "Measuring", outcomes, len(photos))))
    report = evaluation.report(answers, detector.namer)
    if as_json:
        print(json.dumps(report, default=vars))
    else:
        print_report(report)
    return int(len(answers) < len(photos))


def print_report(report: dict[str, Any]) -> None:
    print_table(
        "Main makes: " + ", ".join(report["headline_brands"]),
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


@app.command("weights")
def weights(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Save them here, to copy them to a computer with no network."),
    ] = None,
) -> int:
    """Download the models that find and name machines (425 MB)."""
    from livecam.machines.network.weights import cache_folder, save_weights

    problems = save_weights(folder, progress_bar)
    for problem in problems:
        log.error("%s", problem)
    if problems:
        log.info("What did arrive is kept, and the same command goes on from there")
    elif folder:
        log.info("The models are in %s; name it with --weights or LIVECAM_WEIGHTS", folder)
    else:
        log.info("The models are in %s", cache_folder())
    return int(bool(problems))

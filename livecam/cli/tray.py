"""`livecam tray`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import print_table, progress_bar
from livecam.errors import SourceError
from livecam.options import FOLDS, GROUPS, Learner

if TYPE_CHECKING:
    from livecam.tray.training import Evaluation

app = typer.Typer(help="Count, measure, group and classify objects on a plain background.")
Labelled = Annotated[
    Path, typer.Argument(help="A sub-folder of pictures for each class, or a labelled table.")
]
LearnerOption = Annotated[Learner, typer.Option(help="By default, whichever validates better.")]
Folds = Annotated[int | None, options.number("Tray", FOLDS, help="Folds of the cross-validation.")]

log = logging.getLogger(__name__)


def _reading_group(
    features: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Of size, shape, color and profile; default all but the last."
        ),
    ] = None,
    class_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="A table's column of classes; default Class.")
    ] = None,
) -> None:
    """How samples are read."""


@app.command()
@options.taking(options.tray_group)
def count(
    files: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    output: Annotated[
        Path | None, options.output("A folder for annotated copies and objects.csv.")
    ] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Add each 100-number profile.")
    ] = False,
    force: options.Force = False,
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Count and measure the objects in pictures; with a model, class by class."""
    from livecam.tray.files import count_files

    rows, status = [], 0
    with progress_bar("Counting", None):
        for path, tally in count_files(files, output, profile=profile, force=force, **given):
            line: dict[str, Any] = {"file": str(path)}
            if isinstance(tally, SourceError):
                log.error("%s", tally)
                line, status = line | {"count": None, "objects": [], "error": str(tally)}, 1
            elif as_json:
                objects = [
                    one.to_dict() | ({"profile": one.profile.round(4).tolist()} if profile else {})
                    for one in tally.objects
                ]
                line |= tally.to_dict() | {"unit": tally.unit, "objects": objects}
            else:
                rows.append(
                    (path, tally.count, ", ".join(f"{n} {c}" for c, n in tally.counts.items()))
                )
            if as_json:
                print(json.dumps(line), flush=True)
    if rows:
        print_table("", ("File", "Count", ""), rows)
    return status


@app.command()
@options.taking(_reading_group)
def group(
    files: Annotated[list[Path], typer.Argument(help="Pictures and folders of them, or a table.")],
    output: Annotated[
        Path | None, options.output("A folder for report.html and groups.csv.")
    ] = None,
    groups: Annotated[
        int | None, options.number("Tray", GROUPS, help="How many; by default the best silhouette.")
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the centroids, for --tray-model.")
    ] = None,
    scale: options.Scale = None,
    force: options.Force = False,
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Sort objects, or a table's rows, into groups without labels."""
    from livecam.tray import grouping

    with progress_bar("Grouping", None):
        result = grouping.group(
            files, output, groups=groups, save_model=save_model, scale=scale, force=force, **given
        )
    silhouette, index = result.silhouettes[len(result.sizes)], result.rand_index
    if as_json:
        figures = {"sizes": result.sizes, "silhouette": silhouette, "adjusted_rand_index": index}
        print(json.dumps(figures | {"groups": (result.groups + 1).tolist()}))
    else:
        print_table("", ("Group", "Size"), list(enumerate(result.sizes, 1)))
        print(f"Average silhouette: {silhouette:.2f}")
        if index is not None:
            print(f"Adjusted Rand index against the given classes: {index:.3f}")
    return _status(result.samples.failures)


@app.command()
@options.taking(_reading_group)
def train(
    source: Labelled,
    output: Annotated[Path, options.output("The model file to write.")],
    learner: LearnerOption = Learner.BEST,
    folds: Folds = FOLDS.default,
    scale: options.Scale = None,
    force: options.Force = False,
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Learn classes, report how well, and save a model for --tray-model."""
    from livecam.tray import training

    given |= {"learner": learner, "folds": folds, "scale": scale, "force": force}
    report = training.train(source, output, progress=progress_bar, **given)
    _print(report, as_json)
    log.info("Saved the %s as %s; use it with --tray-model", report.saved, output)
    return _status(report.failures)


@app.command()
@options.taking(_reading_group, options.tray_group)
def evaluate(
    source: Labelled,
    learner: LearnerOption = Learner.BEST,
    folds: Folds = None,
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Measure a model on labelled data or, without one, cross-validate."""
    from livecam.tray import training

    report = training.evaluate(source, learner=learner, folds=folds, progress=progress_bar, **given)
    _print(report, as_json)
    return _status(report.failures)


def _print(report: "Evaluation", as_json: bool) -> None:
    if as_json:
        print(json.dumps(vars(report)))
        return
    removed = f", after removing {report.duplicates} duplicates" * bool(report.duplicates)
    print(f"{report.accuracy:.2%} right of {report.samples}{removed}, by {report.method}.")
    print(f"{report.unknown:.1%} resemble no class, and would be shown as unknown.\n")
    if report.learners:
        rows = [(name, f"{accuracy:.2%}") for name, accuracy in report.learners.items()]
        print_table("", ("Learner", "Right"), rows)
    classes = next(iter(report.confusion.values()))
    print_table(
        "Each true class, and what it was taken for",
        ("", "Right", *classes),
        [
            (name, f"{report.per_class[name]:.1%}", *(count or "." for count in row.values()))
            for name, row in report.confusion.items()
        ],
    )


def _status(failures: list[str]) -> int:
    for failure in failures:
        log.error("%s", failure)
    return int(bool(failures))

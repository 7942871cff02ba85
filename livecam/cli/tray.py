"""`livecam tray`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from livecam.cli import options
from livecam.cli.console import print_table, progress_bar
from livecam.cli.options import given, taking
from livecam.errors import SourceError
from livecam.options import CountOptions, EvaluateOptions, GroupOptions, TrainOptions
from livecam.options.keywords import CountKeywords, EvaluateKeywords, GroupKeywords, TrainKeywords

if TYPE_CHECKING:
    from livecam.tray.learn.training import Evaluation
    from livecam.tray.tally import Tally

app = typer.Typer(help="Count, measure and sort seeds or other objects on a plain background.")
Labelled = Annotated[
    Path, typer.Argument(help="A sub-folder of pictures for each class, or a labelled table.")
]

log = logging.getLogger(__name__)


@app.command(cls=taking(CountOptions))
def count(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    output: Annotated[
        Path | None, options.output("A folder for marked copies and objects.csv.")
    ] = None,
    as_json: options.Json = False,
) -> int:
    """Count and measure the objects in pictures."""
    from livecam.tray.counting import count_files

    keywords = given(context, CountKeywords)
    rows = []
    status = 0
    with progress_bar("Counting", None):
        for path, tally in count_files(files, output, **keywords):
            if isinstance(tally, SourceError):
                log.error("%s", tally)
                status = 1
            else:
                rows.append(_row(path, tally))
            if as_json:
                print(_json_line(path, tally, keywords["profile"]), flush=True)
    if rows and not as_json:
        print_table("", ("File", "Count", ""), rows)
    return status


def _row(path: Path, tally: "Tally") -> tuple[object, ...]:
    notes = [", ".join(f"{count} {name}" for name, count in tally.counts.items())]
    if tally.doubt:
        notes.insert(0, f"{tally.doubt}; perhaps {tally.count}")
    if tally.set_aside:
        notes.append(f"{len(tally.set_aside)} set aside")
    return path, "unsure" if tally.doubt else tally.count, "; ".join(filter(None, notes))


def _json_line(path: Path, tally: "Tally | SourceError", with_profile: bool) -> str:
    if isinstance(tally, SourceError):
        return json.dumps({"file": str(path), "count": None, "objects": [], "error": str(tally)})
    objects = [one.to_dict() for one in tally.objects]
    if with_profile:
        for record, one in zip(objects, tally.objects, strict=True):
            record["profile"] = one.profile.round(4).tolist()
    record = {"file": str(path), **tally.to_dict(), "doubt": tally.doubt, "unit": tally.unit}
    return json.dumps(record | {"scale": tally.scale, "objects": objects})


@app.command(cls=taking(GroupOptions))
def group(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Pictures and folders of them, or a table.")],
    output: Annotated[
        Path | None, options.output("A folder for report.html and groups.csv.")
    ] = None,
    as_json: options.Json = False,
) -> int:
    """Sort objects, or the rows of a table, into groups of similar ones."""
    from livecam.tray.learn import grouping

    with progress_bar("Grouping", None):
        result = grouping.group(files, output, **given(context, GroupKeywords))
    silhouette = result.silhouettes[len(result.sizes)]
    index = result.rand_index
    if as_json:
        figures = {"sizes": result.sizes, "silhouette": silhouette, "adjusted_rand_index": index}
        print(json.dumps(figures | {"groups": (result.groups + 1).tolist()}))
    else:
        print_table("", ("Group", "Size"), list(enumerate(result.sizes, 1)))
        print(f"Average silhouette: {silhouette:.2f}")
        if index is not None:
            print(f"Adjusted Rand index against the given classes: {index:.3f}")
    return _status(result.samples.failures)


@app.command(cls=taking(TrainOptions))
def train(
    context: typer.Context,
    source: Labelled,
    output: Annotated[Path, options.output("The file in which to save what was learnt.")],
    as_json: options.Json = False,
) -> int:
    """Learn to tell classes of objects apart, for use with --tray-model."""
    from livecam.tray.learn import training

    report = training.train(source, output, progress=progress_bar, **given(context, TrainKeywords))
    _print(report, as_json)
    log.info("Saved the %s as %s; use it with --tray-model", report.saved, output)
    return _status(report.failures)


@app.command(cls=taking(EvaluateOptions))
def evaluate(context: typer.Context, source: Labelled, as_json: options.Json = False) -> int:
    """Test how well objects are sorted, on examples whose classes you know."""
    from livecam.tray.learn import training

    report = training.evaluate(source, progress=progress_bar, **given(context, EvaluateKeywords))
    _print(report, as_json)
    return _status(report.failures)


def _print(report: "Evaluation", as_json: bool) -> None:
    if as_json:
        print(json.dumps(vars(report)))
        return
    removed = f", after removing {report.duplicates} duplicates" if report.duplicates else ""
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

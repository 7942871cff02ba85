"""`livecam scan`, `correct` and `reel`."""

import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from livecam.cli import options
from livecam.cli.console import interrupted_by_signals, print_table, progress_bar
from livecam.cli.options import given, taking
from livecam.options import ReelOptions, ScanOptions
from livecam.options.keywords import ReelKeywords, ScanKeywords
from livecam.runtime.text import counted, timecode

if TYPE_CHECKING:
    from livecam.archive.sightings import Sighting

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("scan", cls=taking(ScanOptions))
def scan(
    context: typer.Context,
    output: Annotated[Path, options.output("The folder for the sightings and the report.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Videos, or folders of videos. Give none to count again with new areas."
        ),
    ] = None,
) -> int:
    """List the machines in recorded videos, with a picture of each and a report.

    Run it again to resume, or to add new videos.
    """
    from livecam.archive.scan import scan

    with interrupted_by_signals("Stopped. Run the same command again to go on from here"):
        result = scan(paths or [], output, progress=progress_bar, **given(context, ScanKeywords))
    _print_brands(result.sightings)
    if result.crossings:
        totals = Counter((one.line, one.label, one.direction) for one in result.crossings)
        pairs = sorted({(line, label) for line, label, _ in totals})
        rows = [(*pair, totals[*pair, "in"], totals[*pair, "out"]) for pair in pairs]
        print_table("", ("Line", "Name", "In", "Out"), rows)
    for problem in result.problems:
        log.log(logging.ERROR if problem.failed else logging.WARNING, "%s", problem.reason)
    log.info(
        "%s (%d unchanged), %s. Saved %s",
        counted(result.videos, "video"),
        result.unchanged,
        counted(len(result.sightings), "sighting"),
        output / "report.html",
    )
    return int(any(problem.failed for problem in result.problems))


def _print_brands(sightings: "list[Sighting]") -> None:
    if counts := Counter(one.label for one in sightings):
        rows = [
            (label, count, timecode(sum(one.duration for one in sightings if one.label == label)))
            for label, count in counts.most_common()
        ]
        print_table("", ("Name", "Sightings", "Time on screen"), rows)


@app.command("correct")
def correct(
    folder: Annotated[Path, typer.Argument(help="A folder of sightings.")],
    id: Annotated[int, typer.Argument(help="The sighting's number in the table and the report.")],
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="A make, a name of your own, or Unknown."),
    ] = None,
    delete: Annotated[
        bool, typer.Option("--delete", metavar=options.NO_VALUE, help="Remove it from the list.")
    ] = False,
    merge: Annotated[
        int | None, typer.Option("--merge", metavar="ID", help="Join this other sighting to it.")
    ] = None,
) -> int:
    """Rename, delete or merge a sighting. The change stays through later scans."""
    from livecam.archive.correct import correct

    sighting = correct(folder, id, name=name, delete=delete, merge=merge, progress=progress_bar)
    if sighting is None:
        log.info("Sighting %d is deleted. Give it a name to bring it back", id)
    else:
        log.info("Sighting %d is %s, for %.1f s", sighting.id, sighting.label, sighting.duration)
    return 0


@app.command("reel", cls=taking(ReelOptions))
def reel(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A folder of sightings.")],
    output: Annotated[Path, options.output("The video to save (.mp4).")],
) -> int:
    """Put the sightings of a folder together into one video, with sound."""
    from livecam.archive.reel import reel

    with interrupted_by_signals("Stopped"):
        result = reel(folder, output, progress=progress_bar, **given(context, ReelKeywords))
    for one in result.missing:
        log.error(
            "sighting %d is left out: %s cannot be found, and it has no clip", one.id, one.file
        )
    shown = counted(len(result.sightings), "sighting")
    log.info("%s in %s. Saved %s", shown, timecode(result.seconds), output)
    return int(bool(result.missing))

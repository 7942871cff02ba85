"""`livecam scan`."""

import logging
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import counted, interrupted_by_signals, print_table, progress_bar
from livecam.options import CRF, View

if TYPE_CHECKING:
    from livecam.archive.sightings import Sighting

log = logging.getLogger(__name__)


def _saving_group(
    clips: Annotated[
        bool, typer.Option("--clips", help="Also cut an annotated clip of each sighting.")
    ] = False,
    colors: options.Colors = options.DEFAULT_COLORS,
    view: options.View = View.ORIGINAL,
    output_size: options.OutputSize = None,
    crf: options.Crf = CRF.default,
    force: options.Force = False,
) -> None:
    """What goes to `scan` as it is."""


@options.taking(options.machine_group, _saving_group, options.worker_group)
def scan(
    paths: Annotated[list[Path], typer.Argument(help="Videos, and folders of them.")],
    output: Annotated[Path, options.output("The folder for the sightings and the report.")],
    **given: Any,
) -> int:
    """Turn recorded videos into a list of sightings, stills, clips and a report.

    Run it again to resume, or to add new videos.
    """
    from livecam.archive import scanning

    with interrupted_by_signals("Stopped; the same command goes on from here"):
        result = scanning.scan(paths, output, progress=progress_bar, **given)
    _print_brands(result.sightings)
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
    from livecam.reports.sightings import timecode

    seconds: dict[str, float] = defaultdict(float)
    for sighting in sightings:
        seconds[sighting.label] += sighting.duration
    visits = Counter(sighting.label for sighting in sightings).most_common()
    if visits:
        rows = [(label, count, timecode(seconds[label])) for label, count in visits]
        print_table("", ("Brand", "Visits", "Time on screen"), rows)

"""`livecam teach`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from livecam.cli import options
from livecam.cli.console import print_table, printable, progress_bar

log = logging.getLogger(__name__)


def teach(
    folder: Annotated[
        Path,
        typer.Argument(
            help="One sub-folder of photos or videos for each name, or a sightings folder."
        ),
    ],
    output: Annotated[Path, options.output("The model file to write.")],
    only: Annotated[
        bool, typer.Option("--only", help="Use these names instead of the built-in brands.")
    ] = False,
    weights: options.Weights = None,
    force: options.Force = False,
) -> int:
    """Learn new brands, or your own machines, from photos, videos or corrected sightings."""
    from livecam.teaching import learning

    report = learning.teach(
        folder, output, only=only, force=force, weights=weights, progress=progress_bar
    )
    for problem in report.unreadable:
        log.error("%s", problem)
    print_table(
        "What to expect: each view, judged without its own photo, video or visit",
        ("Name", "Views", "Named right", "Named wrong", "Make only, or Unknown"),
        [(n.name, n.photos, n.named, n.wrong, n.photos - n.named - n.wrong) for n in report.names],
    )
    for path in report.without_machine:
        print(f"No machine was found in {printable(str(path))}")
    log.info("Saved %s; use it with --model. %s shows what it learnt", output, report.sheet)
    return int(bool(report.unreadable))

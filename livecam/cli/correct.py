"""`livecam correct`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from livecam.cli.console import progress_bar

log = logging.getLogger(__name__)


def correct(
    folder: Annotated[Path, typer.Argument(help="A folder of sightings.")],
    id: Annotated[int, typer.Argument(help="The sighting's number in the table and the report.")],
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="A make, a name of your own, or Unknown."),
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="It is no visit.")] = False,
    merge: Annotated[
        int | None, typer.Option("--merge", metavar="ID", help="This other one is a part of it.")
    ] = None,
) -> int:
    """Rename, delete or merge a sighting, for good."""
    from livecam.archive import correcting

    sighting = correcting.correct(
        folder, id, name=name, delete=delete, merge=merge, progress=progress_bar
    )
    if sighting is None:
        log.info("Sighting %d is deleted; a name brings it back", id)
    else:
        log.info("Sighting %d is %s, for %.1f s", sighting.id, sighting.label, sighting.duration)
    return 0

"""`livecam weights`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from livecam.cli.console import progress_bar

log = logging.getLogger(__name__)


def weights(
    folder: Annotated[
        Path | None,
        typer.Argument(help="For a computer with no network. The default is this one's cache."),
    ] = None,
) -> int:
    """Download every model that naming needs."""
    from livecam.machines.network.download import save_weights
    from livecam.machines.network.weights import cache_folder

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

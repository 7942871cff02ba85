"""`livecam watch` and `serve`."""

import logging
import os
import threading
from pathlib import Path
from typing import Annotated

import typer

from livecam.cli.console import progress_bar, stopping_on_signals
from livecam.cli.options import given, taking
from livecam.options import PASSWORD_VARIABLE, ServeOptions

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("watch")
def watch(
    settings: Annotated[
        Path, typer.Argument(help="The settings. If the file is not there, an example is written.")
    ] = Path("farm.toml"),
) -> int:
    """Watch cameras day and night, with alerts and a page for your phone."""
    from livecam.watch import config, service

    if not os.path.lexists(settings):
        config.write_example(settings)
        log.info("Wrote an example to %s. Put your camera into it, and run this again", settings)
        return 0
    chosen = config.read_config(settings, os.environ.get(PASSWORD_VARIABLE))
    stop = threading.Event()
    with stopping_on_signals(stop):
        service.watch(chosen, stop, progress_bar)
    return 0


@app.command("serve", cls=taking(ServeOptions))
def serve(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A folder of sightings.")],
) -> int:
    """Offer a web page on which you can see and correct a folder's sightings."""
    from livecam.watch import service

    options = given(context, ServeOptions)
    stop = threading.Event()
    with stopping_on_signals(stop):
        service.serve(folder, options, os.environ.get(PASSWORD_VARIABLE), options.weights, stop)
    return 0

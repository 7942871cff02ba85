"""`livecam study`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import progress_bar


@options.taking(options.palette_group, options.machine_group)
def study(
    picture: Annotated[Path, typer.Argument(help="The picture to study.")],
    output: Annotated[Path, options.output("The page to write (.html).")],
    force: options.Force = False,
    **given: Any,
) -> None:
    """Show on one page what clustering and PCA do to a picture."""
    from livecam import studying

    with progress_bar("Studying", None):
        studying.study(picture, output, force=force, **given)
    logging.getLogger(__name__).info("Saved %s", output)

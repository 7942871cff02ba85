"""`livecam cameras`."""

import logging

from livecam.cli.console import printable


def cameras() -> None:
    """List the cameras, with the numbers that `livecam run` takes."""
    from livecam.sources.camera import list_cameras

    found = list_cameras()
    for camera in found:
        print(f"{camera.number}  {printable(camera.name)}")
    if not found:
        logging.getLogger(__name__).info("No camera was found")

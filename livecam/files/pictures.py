"""Saving annotated pictures. They carry no metadata, and so no location."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import PIL.Image

from livecam.errors import OutputError
from livecam.files.targets import Target, output_paths
from livecam.imaging.images import Image

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 92, "subsampling": 0},
    "WEBP": {"lossless": True},
}


def save_picture(image: Image, target: Target) -> None:
    name = FORMATS[target.path.suffix.lower()]
    picture = PIL.Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
    with target.writing():
        try:
            picture.save(target.draft, name, **_OPTIONS.get(name, {"compress_level": 3}))
        except ValueError as error:  # Larger than the format allows.
            raise OutputError(f"cannot write {target.path}: {error}") from error


def picture_saver(
    output: Path, inputs: Sequence[Path], force: bool, given: Sequence[Path] = ()
) -> Callable[[Path, Image], None]:
    """Saves a PNG for each input into a folder or, for a single one, under a picture's own name."""
    paths = output_paths(output, dict.fromkeys(inputs, ".png"), FORMATS, force, given)
    written = set()

    def save(source: Path, image: Image) -> None:
        with Target(paths[source], force or source in written) as target:
            save_picture(image, target)
        written.add(source)

    return save

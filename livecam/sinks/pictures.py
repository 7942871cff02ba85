"""Saving annotated pictures. They carry no metadata, and so no location."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import PIL.Image

from livecam.errors import OutputError
from livecam.images import Image
from livecam.sinks.target import Target, check_target, make_folder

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
    output: Path, inputs: Sequence[Path], force: bool
) -> Callable[[Path, Image], None]:
    """Saves into a folder or, for a single input, under a picture's own name."""
    if len(inputs) > 1 or output.suffix.lower() not in FORMATS or output.is_dir():
        return PictureFolder(output, inputs, force).save
    check_target(output, force, inputs)

    def save(_: Path, image: Image) -> None:
        with Target(output, force) as target:
            save_picture(image, target)

    return save


class PictureFolder:
    """One PNG for each input, under its name. All names are checked before any work."""

    def __init__(self, folder: Path, inputs: Sequence[Path], force: bool) -> None:
        self._force = force
        self._paths: dict[Path, Path] = {}
        self._written: set[Path] = set()
        taken: set[str] = set()
        for source in dict.fromkeys(inputs):
            name, number = f"{source.stem}.png", 1
            while name.casefold() in taken:
                number += 1
                name = f"{source.stem}-{number}.png"
            taken.add(name.casefold())
            self._paths[source] = folder / name
        identities = {_identity(source): source for source in inputs if source.exists()}
        for path in self._paths.values():
            twin = identities.get(_identity(path)) if path.exists() else None
            check_target(path, force, [twin] if twin else [])
        make_folder(folder)

    def save(self, source: Path, image: Image) -> None:
        path = self._paths[source]
        with Target(path, self._force or path in self._written) as target:
            save_picture(image, target)
        self._written.add(path)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino

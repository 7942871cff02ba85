"""Pictures, animations and folders of pictures, as a viewer shows them."""

import logging
import os
from collections.abc import Generator
from pathlib import Path

import PIL.Image
from PIL import ImageSequence

from livecam.errors import SourceError
from livecam.files.folders import files_among
from livecam.frame import Frame
from livecam.imaging.images import Image, checked_image
from livecam.options import PathLike
from livecam.sources import video
from livecam.sources.picture_files import as_seen, layers, opened
from livecam.sources.source import TIME_SLACK_SECONDS, Reader

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jif", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif"),
    *(".bmp", ".tif", ".tiff", ".avif", ".avifs", ".heic", ".heif", ".hif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".pfm", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"),
}
_ANIMATED = {"GIF", "WEBP", "PNG", "AVIF"}  # Further frames of other formats are pages or views.
PICTURE_SECONDS = 1.0

log = logging.getLogger(__name__)


def is_picture(path: Path) -> bool:
    if path.suffix.lower() in video.SUFFIXES:  # MJPEG would open as its first picture.
        return False
    try:
        with opened(path):
            return True
    except SourceError as error:
        if isinstance(error.__cause__, PIL.UnidentifiedImageError):
            return False
        raise


def is_still(path: Path) -> bool:
    """A picture that is no animation."""
    return is_picture(path) and PictureReader(path).pictures


def read_picture(path: Path) -> Image:
    with opened(path) as picture:
        return as_seen(picture, path)


def as_image(given: Image | PathLike) -> Image:
    """What a user passes as a picture: an array or a file."""
    if isinstance(given, str | os.PathLike):
        return read_picture(Path(given))
    return checked_image(given)


def read_with_alpha(path: Path) -> tuple[Image, Image | None]:
    """The colours as they are, and the alpha channel unless all is opaque."""
    with opened(path) as picture:
        return layers(picture, path)


def _repeats_of(animation: PIL.Image.Image) -> int | None:
    """A GIF counts its repeats, and the other formats their plays. 0 is for ever."""
    stated: int | None = animation.info.get("loop")
    if animation.format == "GIF":
        return 0 if stated is None else stated or None
    return stated - 1 if stated else None


class PictureReader(Reader):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.files = [path]
        with opened(path) as picture:
            self.pictures = not (
                picture.format in _ANIMATED and getattr(picture, "is_animated", False)
            )
            self.repeats = _repeats_of(picture)
            if picture.format == "GIF" and not self.pictures:
                self.address = path
        self.duration = PICTURE_SECONDS if self.pictures else None

    def frames(self, start: float) -> Generator[Frame]:
        path = self.files[0]
        if self.pictures:
            yield Frame(read_picture(path), 0.0, duration=PICTURE_SECONDS, picture=path)
            return
        with opened(path) as animation:
            time = 0.0
            for picture in ImageSequence.Iterator(animation):
                picture.load()  # WebP tells a frame's duration only now.
                stated = picture.info.get("duration", 0) / 1000
                # Browsers slow frames without a delay to ten a second. A first one is a poster.
                duration = stated
                if stated <= 0.01:
                    duration = 0.1 if time else 0.01
                if time + duration > start + TIME_SLACK_SECONDS:
                    yield Frame(as_seen(picture.copy(), path), time, duration=duration)
                time += duration


class FolderReader(Reader):
    pictures = True

    def __init__(self, folder: Path, fps: float | None) -> None:
        self.name = str(folder)
        self.files = list(files_among(folder, SUFFIXES, recursive=False, lacking="no pictures"))
        self._seconds = 1 / fps if fps else PICTURE_SECONDS
        self.rate = 1 / self._seconds
        self.duration = len(self.files) * self._seconds

    def frames(self, start: float) -> Generator[Frame]:
        for position in range(int((start + TIME_SLACK_SECONDS) / self._seconds), len(self.files)):
            path = self.files[position]
            try:
                image = read_picture(path)
            except SourceError as error:
                log.error("%s", error)
                self.unreadable |= {path}
                continue
            yield Frame(image, position * self._seconds, duration=self._seconds, picture=path)

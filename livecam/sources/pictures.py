"""Pictures, animations and folders of pictures, as a viewer shows them."""

import io
import logging
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageCms, ImageOps, ImageSequence

from livecam.errors import SourceError, reason
from livecam.frame import Frame
from livecam.images import Image, laid_over
from livecam.sources import decoding, video, wide_color
from livecam.sources.folders import files_in
from livecam.sources.source import TIME_SLACK, Reader

MAX_PICTURE_PIXELS = 260_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM", "JPEG2000")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".avif", ".heic", ".heif", ".ppm", ".pgm", ".jp2"),
}
_ANIMATED = {"GIF", "WEBP", "PNG", "AVIF"}  # Further frames of other formats are pages or views.
PICTURE_SECONDS = 1.0

log = logging.getLogger(__name__)


def is_picture(path: Path) -> bool:
    if path.suffix.lower() in video.SUFFIXES:  # MJPEG would open as its first picture.
        return False
    try:
        with _opened(path):
            return True
    except SourceError as error:
        if isinstance(error.__cause__, PIL.UnidentifiedImageError):
            return False
        raise


def is_still(path: Path) -> bool:
    """A picture that is no animation."""
    return is_picture(path) and PictureReader(path).pictures


def read_picture(path: Path) -> Image:
    with _opened(path) as picture:
        return _as_seen(picture, path)


def read_with_alpha(path: Path) -> tuple[Image, Image | None]:
    """The colours as they are, and the alpha channel unless all is opaque."""
    with _opened(path) as picture:
        return _layers(picture, path)


def pictures_in(folder: Path, recursive: bool = False) -> list[Path]:
    return files_in(folder, SUFFIXES, recursive)


class PictureReader(Reader):
    def __init__(self, path: Path) -> None:
        self.name, self.files = str(path), [path]
        with _opened(path) as picture:
            self.pictures = not (
                picture.format in _ANIMATED and getattr(picture, "is_animated", False)
            )
        self.duration = PICTURE_SECONDS if self.pictures else None

    def frames(self, start: float) -> Generator[Frame]:
        path = self.files[0]
        if self.pictures:
            yield Frame(read_picture(path), 0.0, duration=PICTURE_SECONDS, picture=path)
            return
        with _opened(path) as animation:
            time = 0.0
            for picture in ImageSequence.Iterator(animation):
                picture.load()  # WebP tells a frame's duration only now.
                stated = picture.info.get("duration", 0) / 1000
                # Browsers slow frames without a delay to ten a second. A first one is a poster.
                duration = stated if stated > 0.01 else 0.1 if time else 0.01
                if time + duration > start + TIME_SLACK:
                    yield Frame(_as_seen(picture.copy(), path), time, duration=duration)
                time += duration


class FolderReader(Reader):
    pictures = True

    def __init__(self, folder: Path, fps: float | None) -> None:
        self.name, self.files = str(folder), pictures_in(folder)
        if not self.files:
            raise SourceError(f"the folder {folder} holds no pictures")
        self._seconds = 1 / fps if fps else PICTURE_SECONDS
        self.rate, self.duration = 1 / self._seconds, len(self.files) * self._seconds

    def frames(self, start: float) -> Generator[Frame]:
        for position in range(int((start + TIME_SLACK) / self._seconds), len(self.files)):
            path = self.files[position]
            try:
                image = read_picture(path)
            except SourceError as error:
                log.error("%s", error)
                self.unreadable |= {path}
                continue
            yield Frame(image, position * self._seconds, duration=self._seconds, picture=path)


@cache
def _prepare_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
    # Pillow warns above its limit and refuses above twice that. Ours is checked before decoding.
    if PIL.Image.MAX_IMAGE_PIXELS is not None:
        PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PICTURE_PIXELS)


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    _prepare_pillow()
    too_large = f"{path} is past the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels"
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(path, formats=FORMATS)
        with picture:
            if picture.width * picture.height > MAX_PICTURE_PIXELS:
                raise SourceError(too_large)
            yield picture
    except PIL.UnidentifiedImageError as error:
        raise SourceError(f"cannot read {path}: it is not a picture") from error
    except PIL.Image.DecompressionBombError as error:
        raise SourceError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise SourceError(f"cannot read {path}: {reason(error)}") from error


def _as_seen(picture: PIL.Image.Image, path: Path) -> Image:
    image, alpha = _layers(picture, path)
    return image if alpha is None else laid_over(image, alpha, 255)


def _layers(picture: PIL.Image.Image, path: Path) -> tuple[Image, Image | None]:
    transfer, primaries = _video_colour_tags(picture, path)
    profile = picture.info.get("icc_profile")
    ImageOps.exif_transpose(picture, in_place=True)
    alpha = _alpha(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these rather than scale them.
        scale = 255 if picture.mode == "F" else 255 / 65535
        picture = PIL.Image.fromarray(
            np.rint(np.asarray(picture) * scale).clip(0, 255).astype("u1")
        )
    picture.info.pop("transparency", None)
    if picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # Viewers, too, ignore a profile that does not fit.
            srgb = ImageCms.createProfile("sRGB")
            picture = (
                ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB")
                or picture
            )
    rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
    image = np.asarray(cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR), np.uint8)
    if not profile and wide_color.is_wide(transfer, primaries):
        image = wide_color.picture_to_srgb(image, transfer, primaries)
    return image, alpha


def _alpha(picture: PIL.Image.Image) -> Image | None:
    if not picture.has_transparency_data:
        return None
    if picture.mode.startswith("I"):  # Pillow would compare the key with the clipped values.
        alpha = (np.asarray(picture) != picture.info["transparency"]).astype(np.uint8) * 255
    else:
        alpha = np.asarray(picture.convert("RGBA").getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _video_colour_tags(picture: PIL.Image.Image, path: Path) -> tuple[int, int]:
    """HEIC and AVIF may state their colours as a video does. Pillow drops that for AVIF."""
    if picture.format == "AVIF":
        with suppress(SourceError), decoding.open_container(f"file:{path}", str(path)) as container:
            for stream in container.streams.video:
                return stream.codec_context.color_trc, stream.codec_context.color_primaries
    tags = picture.info.get("nclx_profile", {})
    return tags.get("transfer_characteristics", 0), tags.get("color_primaries", 0)

"""From a picture's file to upright sRGB pixels, by Pillow."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ExifTags, ImageCms
from PIL.Image import Transpose

from livecam.errors import LivecamError, SourceError, reason
from livecam.files.folders import refuse_url
from livecam.imaging.images import Image, laid_over
from livecam.sources import containers, wide_color

MAX_PICTURE_PIXELS = 260_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM", "JPEG2000")
_TURNS = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
# Scanners and industrial cameras store these depths unscaled in 16 bits.
_DEPTHS = 8, 10, 12, 14, 16
_START_OF_JPEG, _END_OF_JPEG = b"\xff\xd8", b"\xff\xd9"
_JFIF_AT_72_DPI = b"\xff\xe0\0\x10JFIF\0\1\1\1\0\x48\0\x48\0\0"
_MOST_MISSING_SHARE = 0.1
_FILL_LEVEL = 128

log = logging.getLogger(__name__)


@contextmanager
def opened(path: Path) -> Iterator[PIL.Image.Image]:
    refuse_url(path)
    _prepare_pillow()
    too_large = f"{path} is past the limit of {MAX_PICTURE_PIXELS // 10**6} megapixels"
    try:
        with _identified(path) as picture:
            if picture.width * picture.height > MAX_PICTURE_PIXELS:
                raise SourceError(too_large)
            yield picture
    except PIL.UnidentifiedImageError as error:
        raise SourceError(f"cannot read {path}: it is not a picture") from error
    except PIL.Image.DecompressionBombError as error:
        raise SourceError(too_large) from error
    except LivecamError:
        raise
    except Exception as error:  # Pillow's parsers have no common error class.
        raise SourceError(f"cannot read {path}: {reason(error)}") from error


def as_seen(picture: PIL.Image.Image, path: Path) -> Image:
    image, alpha = layers(picture, path)
    return image if alpha is None else laid_over(image, alpha, 255)


def layers(picture: PIL.Image.Image, path: Path) -> tuple[Image, Image | None]:
    """The colours as they are, and the alpha channel unless all is opaque."""
    transfer, primaries = _video_colour_tags(picture, path)
    profile = picture.info.get("icc_profile")
    format = picture.format
    is_deep_rgb = picture.mode == "RGB" and ";16" in str(getattr(picture, "tile", [])[:1])
    picture = _loaded(picture, path)
    turn = _turn_of(picture)
    if is_deep_rgb and np.asarray(picture).max() < 64:  # Pillow has kept only the upper 8 bits.
        deep = np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
        if deep.dtype == np.uint16:
            picture = _in_8_bits(deep[..., 2::-1], format)
    if turn is not None:
        picture = picture.transpose(turn)
    alpha = _alpha(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these rather than scale them.
        picture = _in_8_bits(np.asarray(picture), format)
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


@cache
def _prepare_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
    # Pillow warns above its limit and refuses above twice that. Ours is checked before decoding.
    if PIL.Image.MAX_IMAGE_PIXELS is not None:
        PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PICTURE_PIXELS)


def _identified(path: Path) -> PIL.Image.Image:
    """Pillow gives up on a JPEG with an odd resolution tag, unless it has a JFIF header."""
    try:
        return PIL.Image.open(path, formats=FORMATS)
    except PIL.UnidentifiedImageError:
        with path.open("rb") as file:
            if file.read(len(_START_OF_JPEG)) != _START_OF_JPEG:
                raise
            mended = io.BytesIO(_START_OF_JPEG + _JFIF_AT_72_DPI + file.read())
    return PIL.Image.open(mended, formats=["JPEG"])


def _loaded(picture: PIL.Image.Image, path: Path) -> PIL.Image.Image:
    """Given its end marker, a JPEG that is cut short decodes, with grey for what is missing."""
    try:
        picture.load()
    except OSError:
        if picture.format not in ("JPEG", "MPO"):
            raise
        picture = PIL.Image.open(io.BytesIO(path.read_bytes() + _END_OF_JPEG), formats=["JPEG"])
        last_column = np.asarray(picture.convert("L"))[::-1, -1]
        if np.cumprod(last_column == _FILL_LEVEL).mean() > _MOST_MISSING_SHARE:
            raise
        log.warning("the end of %s is missing; using the part that can be read", path)
    return picture


def _turn_of(picture: PIL.Image.Image) -> Transpose | None:
    """Pillow's own `exif_transpose` writes all tags anew, and fails on any odd one."""
    with suppress(Exception):  # Viewers show a picture whose tags cannot be read.
        return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _in_8_bits(levels: NDArray[np.generic], format: str | None) -> PIL.Image.Image:
    values = np.nan_to_num(levels.astype(np.float32), posinf=0)
    peak = values.max()
    # Outside TIFF, a picture that reaches a quarter of the range is more likely just dark.
    depths = (bits for bits in _DEPTHS if bits != 14 or format == "TIFF")
    white = 2 ** next((bits for bits in depths if peak < 2**bits), _DEPTHS[-1]) - 1
    if levels.dtype.kind == "f" and peak < 2:
        white = 1
    return PIL.Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))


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
        with suppress(SourceError), containers.open_container(path) as container:
            for stream in container.streams.video:
                return stream.codec_context.color_trc, stream.codec_context.color_primaries
    tags = picture.info.get("nclx_profile", {})
    return tags.get("transfer_characteristics", 0), tags.get("color_primaries", 0)

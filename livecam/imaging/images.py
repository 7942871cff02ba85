"""What livecam means by an image, and its geometry."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.errors import ModelError, UsageError

Image = NDArray[np.uint8]
"""Height x width x 3, BGR."""
Colors = NDArray[np.uint8]
"""Count x 3, BGR."""
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Color = tuple[int, int, int]
Fact = str | tuple[str, Color]
"""A few words for the screen, perhaps with the colour that they explain."""
Size = tuple[int, int]
"""Width, height."""

Rectangle = tuple[int, int, int, int]
"""Left, top, right, bottom, in whole pixels."""

LUMA = (0.114, 0.587, 0.299)
"""How bright blue, green and red look."""
NO_CATEGORY = "#8b939b"
_CATEGORIES = (
    *("#22a84f", "#f08a1c", "#2f86f0", "#e23b36", "#9b5fe0"),
    *("#10b5c0", "#d4b408", "#ee55ac", "#8a5a34", "#1d4f91"),
)


def checked_image(image: object) -> Image:
    """The image in C order. Kernels do not check bounds, so every image passes through here."""
    if not isinstance(image, np.ndarray):
        raise UsageError(f"an image must be a numpy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise UsageError(f"an image must have dtype uint8, not {image.dtype}")
    if image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise UsageError(f"an image must have shape (height, width, 3), not {image.shape}")
    return np.ascontiguousarray(image)


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def fitted(size: Size, bounds: Size) -> Size:
    """The largest size of the same shape that lies within `bounds`."""
    return scaled(size, min(bounds[0] / size[0], bounds[1] / size[1]))


def output_size(natural: Size, wanted: Size | int | None) -> Size:
    """The user may want exactly a width and a height, or a long side."""
    if isinstance(wanted, int):
        return fitted(natural, (wanted, wanted))
    return wanted or natural


def clip_size(natural: Size, wanted: Size | int | None) -> Size:
    return within(output_size(natural, wanted), (8192, 8192))


def resized(image: Image, size: Size) -> Image:
    """Halves, then interpolates: nearly as clean as INTER_AREA at a fraction of its time."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return image if size_of(image) == size else np.asarray(cv2.resize(image, size))


def within(size: Size, bounds: Size) -> Size:
    """As `fitted`, but never larger than it is."""
    return min(size, fitted(size, bounds))


def shrunk(image: Image, bounds: Size | int) -> Image:
    """Small enough for these bounds, or with no side longer than this."""
    bounds = (bounds, bounds) if isinstance(bounds, int) else bounds
    return resized(image, within(size_of(image), bounds))


def subsampled(image: Image, size: Size) -> Image:
    """Made of single pixels. That is quick, and invents no colours."""
    if size == size_of(image):
        return image
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))


def grey_of(image: cv2.typing.MatLike) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def grey_within(image: Image, side: int) -> Image:
    return shrunk(grey_of(image), side)


def letterboxed(image: Image, size: Size, grey: int = 0) -> Image:
    """The image centred on a plain ground, at exactly `size`."""
    if size_of(image) == size:
        return image
    width, height = fitted(size_of(image), size)
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    canvas = np.full((size[1], size[0], 3), grey, np.uint8)
    canvas[top : top + height, left : left + width] = resized(image, (width, height))
    return canvas


def laid_over(image: Image, alpha: Image, level: int) -> Image:
    """As it looks on a page of that grey."""
    color = cv2.multiply(image, cv2.merge([alpha] * 3), scale=1 / 255)
    page = cv2.convertScaleAbs(255 - alpha, alpha=level / 255)
    return np.asarray(cv2.add(color, cv2.merge([page] * 3)))


def hex_color(bgr: Colors) -> str:
    return "#" + bytes(bgr[::-1]).hex()


def bgr_color(text: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(text.removeprefix("#"))
    return blue, green, red


def category_color(number: int) -> str:
    """For brands, groups and classes: clear on a page and on a picture."""
    return _CATEGORIES[number % len(_CATEGORIES)]


def jpeg_bytes(image: Image, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def png_bytes(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def decoded_jpeg(jpeg: bytes) -> Image:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ModelError("a stored photo is damaged")
    return np.asarray(image, np.uint8)

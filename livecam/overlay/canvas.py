"""Drawing: smooth text and rounded panels, from cached masks."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from livecam.images import Color, Image
from livecam.jit import kernel, read_only

WHITE, GREY, INK = (255, 255, 255), (200, 194, 188), (24, 20, 16)


class Canvas:
    """An image to draw on. Drawing outside it is clipped."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        # 1 at 480p. The HUD grows with the picture, a little more slowly, and stays legible.
        self._scale = max(0.85, (self.width * self.height / (854 * 480)) ** 0.44)

    def px(self, length: float) -> int:
        """A length given for 480p, in this image's pixels."""
        return max(1, round(length * self._scale))

    def fill(self, left: int, top: int, right: int, bottom: int, color: Color) -> None:
        if right > left and bottom > top:
            cv2.rectangle(self.image, (left, top), (right - 1, bottom - 1), color, cv2.FILLED)

    def panel(
        self, x: int, y: int, width: int, height: int, color: Color = INK, opacity: float = 0.82
    ) -> None:
        self.stamp(_rounded(width, height, self.px(6)), x, y, color, opacity)

    def dot(self, x: int, middle: int, diameter: int, color: Color) -> None:
        self.stamp(_rounded(diameter, diameter, diameter), x, middle - diameter // 2, color, 1.0)

    def text_width(self, text: str, size: float, bold: bool = False) -> int:
        return int(_lettering(text, self.px(size), bold).shape[1])

    def text(
        self, text: str, x: int, middle: int, size: float, color: Color = WHITE, bold: bool = False
    ) -> int:
        """Returns where the text ends."""
        mask = _lettering(text, self.px(size), bold)
        self.stamp(mask, x, middle - mask.shape[0] // 2, color, 1.0)
        return x + int(mask.shape[1])

    def shortened(self, text: str, room: int, size: float, bold: bool = False) -> str:
        while len(text) > 1 and (width := self.text_width(text, size, bold)) > room:
            text = text[: max(0, min(len(text) - 2, len(text) * room // width))] + "…"
        return text

    def stamp(self, mask: Image, x: int, y: int, color: Color, opacity: float) -> None:
        blue, green, red = map(int, color)
        _blend(mask, int(x), int(y), blue, green, red, round(256 * opacity), self.image)


@lru_cache(16)
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    package = find_spec("font_roboto")  # Only its files are needed.
    assert package is not None
    assert package.origin is not None
    name = "Roboto-Medium.ttf" if bold else "Roboto-Regular.ttf"
    return ImageFont.truetype(Path(package.origin).parent / "files" / name, size)


@lru_cache(512)
def _lettering(text: str, size: int, bold: bool) -> Image:
    font, line = _font(size, bold), " ".join(text.splitlines())
    mask = PIL.Image.new("L", (round(font.getlength(line)) + 1, round(1.4 * size)))
    ImageDraw.Draw(mask).text((0, mask.height / 2), line, 255, font, anchor="lm")
    return read_only(np.array(mask))


@lru_cache(64)
def _rounded(width: int, height: int, radius: int) -> Image:
    reach = min(radius, width / 2, height / 2)
    x, y = (
        np.maximum(np.abs(np.arange(n, dtype=np.float32) + 0.5 - n / 2) - (n / 2 - reach), 0)
        for n in (width, height)
    )
    coverage = np.clip(reach + 0.5 - np.hypot(x, y[:, None]), 0, 1)
    return read_only((255 * coverage).astype(np.uint8))


@kernel
def _blend(
    mask: Image, left: int, top: int, blue: int, green: int, red: int, opacity: int, image_io: Image
) -> None:
    height, width = image_io.shape[:2]
    first, last = max(0, -left), min(mask.shape[1], width - left)
    for y in range(max(0, -top), min(mask.shape[0], height - top) if first < last else 0):
        row, cover = image_io[top + y, left + first :].reshape(-1), mask[y, first:last]
        for x in range(len(cover)):
            alpha = np.int32((cover[x] + (cover[x] >> 7)) * opacity >> 8)
            row[3 * x] = (row[3 * x] * (256 - alpha) + blue * alpha) >> 8
            row[3 * x + 1] = (row[3 * x + 1] * (256 - alpha) + green * alpha) >> 8
            row[3 * x + 2] = (row[3 * x + 2] * (256 - alpha) + red * alpha) >> 8

"""Drawing: smooth text and rounded panels, from cached masks."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from livecam.imaging.images import Color, Fact, Image, Rectangle, Size, shrunk
from livecam.runtime.jit import kernel, read_only

WHITE, GREY, INK = (255, 255, 255), (200, 194, 188), (24, 20, 16)
CYAN, MAGENTA = (255, 230, 40), (220, 70, 255)

MARGIN = 10
CHIP_HEIGHT = 24
PALETTE_HEIGHT = 30
SMALL, LARGE = 12.5, 17
AMBER, RED = (60, 196, 255), (58, 58, 240)


class Canvas:
    """An image to draw on. Drawing outside it is clipped."""

    def __init__(self, image: Image, scale: float | None = None) -> None:
        self.image = image
        self.height, self.width = image.shape[:2]
        self.floor = self.height
        """What is placed freely stays above this."""
        # 1 at 480p. The HUD grows with the picture, a little more slowly, and stays legible.
        self._scale = scale or max(0.85, (self.width * self.height / (854 * 480)) ** 0.44)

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
        return int(_text_mask(text, self.px(size), bold).shape[1])

    def text(
        self, text: str, x: int, middle: int, size: float, color: Color = WHITE, bold: bool = False
    ) -> int:
        """Returns where the text ends."""
        mask = _text_mask(text, self.px(size), bold)
        self.stamp(mask, x, middle - mask.shape[0] // 2, color, 1.0)
        return x + int(mask.shape[1])

    def shortened(self, text: str, room: int, size: float, bold: bool = False) -> str:
        while len(text) > 1 and (width := self.text_width(text, size, bold)) > room:
            text = text[: max(0, min(len(text) - 2, len(text) * room // width))] + "…"
        return text

    def wrapped(self, text: str, room: int, size: float) -> list[str]:
        lines = [""]
        for word in text.split():
            longer = f"{lines[-1]} {word}".strip()
            if lines[-1] and self.text_width(longer, size) > room:
                lines.append(word)
            else:
                lines[-1] = longer
        return lines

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
def _text_mask(text: str, size: int, bold: bool) -> Image:
    font = _font(size, bold)
    line = " ".join(text.splitlines())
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
    if first >= last:
        return
    for y in range(max(0, -top), min(mask.shape[0], height - top)):
        row = image_io[top + y, left + first :].reshape(-1)
        cover = mask[y, first:last]
        for x in range(len(cover)):
            alpha = np.int32((cover[x] + (cover[x] >> 7)) * opacity >> 8)
            row[3 * x] = (row[3 * x] * (256 - alpha) + blue * alpha) >> 8
            row[3 * x + 1] = (row[3 * x + 1] * (256 - alpha) + green * alpha) >> 8
            row[3 * x + 2] = (row[3 * x + 2] * (256 - alpha) + red * alpha) >> 8


def covered_area(place: Rectangle, obstacles: Iterable[Rectangle]) -> int:
    left, top, right, bottom = place
    return sum(
        max(0, min(right, other[2]) - max(left, other[0]))
        * max(0, min(bottom, other[3]) - max(top, other[1]))
        for other in obstacles
    )


def least_covering(places: Iterable[Rectangle], obstacles: Sequence[Rectangle]) -> Rectangle:
    """The first place that is free, or else the one that covers least."""
    tried = {}
    for place in places:
        tried[place] = covered_area(place, obstacles)
        if not tried[place]:
            return place
    return min(tried, key=tried.__getitem__)


def placed(box: Rectangle, size: Size, pane: Rectangle, mirror: bool) -> Rectangle:
    """Where a box of the source lies in a pane."""
    left, top, right, bottom = box
    if mirror:
        left, right = size[0] - right, size[0] - left
    x, y = (pane[2] - pane[0]) / size[0], (pane[3] - pane[1]) / size[1]
    return (
        pane[0] + round(left * x),
        pane[1] + round(top * y),
        pane[0] + round(right * x),
        pane[1] + round(bottom * y),
    )


def placed_points(points: np.ndarray, size: Size, pane: Rectangle, mirror: bool) -> np.ndarray:
    """The same for rows of x and y."""
    shares = points / size
    if mirror:
        shares[:, 0] = 1 - shares[:, 0]
    return np.asarray(pane[:2] + shares * np.subtract(pane[2:], pane[:2]))


def draw_box(canvas: Canvas, box: Rectangle, color: Color) -> None:
    left, top, right, bottom = box
    line, bold = canvas.px(1), canvas.px(3)
    arm = min(canvas.px(18), (right - left) // 3, (bottom - top) // 3)
    for shade, spread in ((INK, line), (color, 0)):  # A dark edge shows on any background.
        for across, down, thickness in ((right - left, bottom - top, line), (arm, arm, bold)):
            for width, height in ((across, thickness), (thickness, down)):
                for x, y in {(x, y) for x in (left, right - width) for y in (top, bottom - height)}:
                    canvas.fill(
                        x - spread, y - spread, x + width + spread, y + height + spread, shade
                    )


def draw_caption(canvas: Canvas, text: str, corner: np.ndarray, color: Color) -> None:
    pad, height = canvas.px(6), canvas.px(20)
    text = canvas.shortened(text, canvas.width // 2, SMALL)
    width = canvas.text_width(text, SMALL) + 2 * pad
    x = max(0, min(int(corner[0]) + pad, canvas.width - width))
    y = max(0, min(int(corner[1]) + pad, canvas.floor - height))
    canvas.panel(x, y, width, height)
    canvas.text(text, x + pad, y + height // 2, SMALL, color)


def draw_chips(
    canvas: Canvas, facts: Sequence[Fact], recording: str | None, top: int = 0
) -> list[Rectangle]:
    """Facts flow from the top left; the recording mark stands at the top right."""
    margin = canvas.px(MARGIN)
    pad = canvas.px(9)
    height = canvas.px(CHIP_HEIGHT)
    x = margin
    y = top + margin
    end = canvas.width - margin
    chips = []
    if recording:
        dot = canvas.px(10)
        width = canvas.text_width(recording, SMALL, bold=True) + dot + 5 * pad // 2
        end -= width
        canvas.panel(end, y, width, height)
        canvas.dot(end + pad, y + height // 2, dot, RED)
        canvas.text(recording, end + dot + 3 * pad // 2, y + height // 2, SMALL, bold=True)
        chips.append((end, y, end + width, y + height))
    for fact in facts:
        words, color = (fact, None) if isinstance(fact, str) else fact
        text = canvas.shortened(words, canvas.width - 2 * (margin + pad), SMALL)
        key = canvas.px(15) if color else 0
        width = canvas.text_width(text, SMALL) + 2 * pad + key
        if x + width > end:
            x = margin
            y = y + height + pad // 2
            end = canvas.width - margin
        canvas.panel(x, y, width, height)
        if color:
            canvas.dot(x + pad, y + height // 2, canvas.px(10), color)
        canvas.text(text, x + pad + key, y + height // 2, SMALL)
        chips.append((x, y, x + width, y + height))
        x += width + pad // 2
    return chips


def notice_image(text: str, size: Size) -> Image:
    """Words on a plain ground. It uses no kernel, so it can be drawn while one is compiled."""
    mask = _text_mask(text, max(12, size[0] // 36), True)
    words = cv2.merge([cv2.max(mask, np.full_like(mask, level)) for level in INK])
    ground = np.full((size[1], size[0], 3), INK, np.uint8)
    words = shrunk(np.asarray(words), size)
    left, top = (size[0] - words.shape[1]) // 2, (size[1] - words.shape[0]) // 2
    ground[top : top + words.shape[0], left : left + words.shape[1]] = words
    return ground

"""The panel that explains a name, and holds the sliders."""

import math
from dataclasses import dataclass

import numpy as np

from livecam.imaging import boxes
from livecam.imaging.canvas import AMBER, GREY, MARGIN, SMALL, WHITE, Canvas
from livecam.imaging.images import Color, Rectangle, Size, bgr_color, letterboxed, size_of
from livecam.machines.machine import ClassicVerdict, Machine
from livecam.options.declaring import Range
from livecam.result import FrameResult

_WIDTH, _HEIGHT = 272, 412
_TRACK = (70, 64, 58)


@dataclass(frozen=True)
class Slider:
    title: str
    limits: Range[int]
    value: int | None
    """None is off, which lies past the highest value."""
    can_be_off: bool = False

    @property
    def share(self) -> float:
        """Of its length. The scale is logarithmic, since small values differ most."""
        if self.value is None:
            return 1.0
        return self._span * math.log(self.value / self.limits.low, self._ratio)

    def value_at(self, share: float) -> int | None:
        if self.can_be_off and share > (1 + self._span) / 2:
            return None
        exponent = min(max(share / self._span, 0), 1)
        return self.limits.clamped(round(self.limits.low * self._ratio**exponent))

    @property
    def _ratio(self) -> float:
        return self.limits.high / self.limits.low

    @property
    def _span(self) -> float:
        return 0.9 if self.can_be_off else 1.0


@dataclass(frozen=True)
class Panel:
    sliders: tuple[Slider, ...]
    settings: str
    classic: ClassicVerdict
    at_left: bool
    why_no_machine: str


def slider_tracks(panel: Panel, size: Size) -> list[Rectangle]:
    """Where a click moves each slider, in an image of this size."""
    left, top, right, _ = _place(panel, size)
    zoom = (right - left) / _WIDTH
    rows = [(_HEIGHT - 34 - 36 * index) * zoom for index in reversed(range(len(panel.sliders)))]
    pad = round(14 * zoom)
    return [
        (left + pad, top + round(y - 9 * zoom), right - pad, top + round(y + 9 * zoom))
        for y in rows
    ]


def draw_panel(canvas: Canvas, result: FrameResult, panel: Panel) -> None:
    size = canvas.width, canvas.height
    left, top, right, bottom = _place(panel, size)
    sheet = Canvas(canvas.image, scale=(right - left) / _WIDTH)
    sheet.panel(left, top, right - left, bottom - top, opacity=0.95)
    column = _Column(sheet, left + sheet.px(14), right - sheet.px(14), top + sheet.px(8))
    if result.machines:
        _draw_machine(column, result, result.machines[0])
    else:
        column.line("No machine", 15, WHITE, bold=True)
        column.paragraph(panel.why_no_machine)
    column.fact("Classic rule", f"{panel.classic.label}, mostly {panel.classic.hue}")
    for slider, track in zip(panel.sliders, slider_tracks(panel, size), strict=True):
        _draw_slider(sheet, slider, track)
    sheet.text(panel.settings, column.left, bottom - sheet.px(13), 11, GREY)


def _place(panel: Panel, size: Size) -> Rectangle:
    zoom = min(0.96 * size[1] / _HEIGHT, 0.96 * size[0] / _WIDTH, 1.8)
    width, height = max(1, round(zoom * _WIDTH)), max(1, round(zoom * _HEIGHT))
    margin = min(round(zoom * MARGIN), (size[0] - width) // 2)
    left = margin if panel.at_left else size[0] - width - margin
    top = (size[1] - height) // 2
    return left, top, left + width, top + height


@dataclass
class _Column:
    """Rows that are written from the top down."""

    canvas: Canvas
    left: int
    right: int
    top: int

    def row(self, height: float) -> int:
        """Returns its middle."""
        self.top += self.canvas.px(height)
        return self.top - self.canvas.px(height) // 2

    def line(self, text: str, size: float, color: Color, bold: bool = False) -> None:
        text = self.canvas.shortened(text, self.right - self.left, size, bold)
        self.canvas.text(text, self.left, self.row(1.35 * size), size, color, bold)

    def paragraph(self, text: str) -> None:
        for line in self.canvas.wrapped(text, self.right - self.left, 11):
            self.line(line, 11, GREY)
        self.row(4)

    def fact(self, title: str, text: str) -> tuple[int, int]:
        """Returns where its text begins."""
        x, middle = self.left + self.canvas.px(76), self.row(18)
        self.canvas.text(title, self.left, middle, SMALL, GREY)
        self.canvas.text(self.canvas.shortened(text, self.right - x, SMALL), x, middle, SMALL)
        return x, middle


def _draw_machine(column: _Column, result: FrameResult, machine: Machine) -> None:
    canvas = column.canvas
    if machine.brand:
        column.line(f"Why {machine.label}?", 15, AMBER, bold=True)
    else:
        column.line(f"No name: {machine.reason or 'not sure enough'}", 15, WHITE, bold=True)
    view = machine.track.view if machine.track else None
    if view is None:
        view = boxes.cropped(result.frame.image, np.array(machine.box, float))
    column.row(4)
    room = canvas.image[column.top : column.top + canvas.px(112), column.left : column.right]
    if room.size:
        room[:] = letterboxed(view, size_of(room), 32)
    column.row(116)
    column.paragraph(
        "The name comes from this view of the original, not from the colours on screen."
    )
    from livecam.machines.brands.makes import title_of

    for candidate in machine.candidates[:3]:
        name = canvas.shortened(title_of(candidate.brand), canvas.px(104), SMALL)
        middle = column.row(17)
        canvas.text(name, column.left, middle, SMALL)
        start, end = column.left + canvas.px(110), column.right - canvas.px(36)
        _draw_bar(canvas, start, end, middle, candidate.confidence)
        canvas.text(f"{candidate.confidence:.0%}", end + canvas.px(6), middle, SMALL)
    column.row(4)
    column.fact("Lettering", ", ".join(machine.lettering) or "none was read")
    x, middle = column.fact("Paint", "")
    for index, color in enumerate(machine.paint):
        at = x + index * canvas.px(18)
        canvas.dot(at, middle, canvas.px(14), GREY)
        canvas.dot(at + canvas.px(1), middle, canvas.px(14) - 2 * canvas.px(1), bgr_color(color))


def _draw_bar(canvas: Canvas, start: int, end: int, middle: int, share: float) -> int:
    """Returns where its filled part ends."""
    half = canvas.px(2)
    filled = start + round(share * (end - start))
    canvas.fill(start, middle - half, end, middle + half, _TRACK)
    canvas.fill(start, middle - half, filled, middle + half, AMBER)
    return filled


def _draw_slider(canvas: Canvas, slider: Slider, track: Rectangle) -> None:
    left, top, right, bottom = track
    middle = (top + bottom) // 2
    value = "all" if slider.value is None else slider.value
    canvas.text(f"{slider.title}: {value}", left, top - canvas.px(6), SMALL)
    knob = canvas.px(12)
    canvas.dot(
        _draw_bar(canvas, left, right, middle, slider.share) - knob // 2, middle, knob, WHITE
    )

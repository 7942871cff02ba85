"""The objects of one picture, as users see them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from livecam.imaging.canvas import (
    AMBER,
    CYAN,
    GREY,
    INK,
    Canvas,
    draw_caption,
    draw_chips,
    placed_points,
)
from livecam.imaging.images import (
    NO_CATEGORY,
    Color,
    Doubles,
    Fact,
    Image,
    Rectangle,
    Size,
    bgr_color,
    category_color,
    hex_color,
    size_of,
)
from livecam.runtime.text import counted
from livecam.tray.measure import geometry
from livecam.tray.segment.blobs import Blob

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class TrayObject:
    id: int
    label: str | None
    """Its class or its group, or `unknown`; None without a model."""
    at_edge: bool
    """The picture's edge may cut it off."""
    blob: Blob = field(repr=False)
    crop: Image = field(repr=False)
    zoom: float
    """Source pixels to each of the blob's."""
    unit: float
    """Millimetres, or else source pixels, to each of the blob's."""

    @property
    def box(self) -> tuple[int, ...]:
        rows, columns = self.blob.window
        return tuple(
            round(self.zoom * x) for x in (columns.start, rows.start, columns.stop, rows.stop)
        )

    @property
    def outline(self) -> Doubles:
        """Rows of x and y, in source pixels."""
        return self.blob.outline_at(self.zoom)

    @cached_property
    def measures(self) -> dict[str, float]:
        return geometry.measures(self.blob, self.unit)

    @property
    def color(self) -> str:
        mean = cv2.mean(self.crop, self.blob.inside.view(np.uint8))[:3]
        return hex_color(np.rint(mean).astype(np.uint8))

    @property
    def profile(self) -> Doubles:
        return geometry.profile(geometry.upright(self.blob))

    def to_dict(self) -> dict[str, Any]:
        known = {"id": self.id, "label": self.label, "box": list(self.box), "at_edge": self.at_edge}
        rounded = {name: float(f"{value:.7g}") for name, value in self.measures.items()}
        return {**known, **rounded, "color": self.color}


@dataclass(frozen=True, eq=False)
class SetAside:
    """Something in view that is not counted."""

    kind: str
    """`coin`, or `other` for a ruler, a colour card or a label."""
    outline: Doubles
    """Rows of x and y, in source pixels."""

    @property
    def box(self) -> list[int]:
        return [round(x) for x in (*self.outline.min(axis=0).clip(0), *self.outline.max(axis=0))]


@dataclass(frozen=True, eq=False)
class Tally:
    objects: list[TrayObject]
    unit: str = "px"
    classes: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    doubt: str | None = None
    """Why the count cannot be trusted; None if it can."""
    scale: float | None = None
    """Pixels to the millimetre."""

    @property
    def count(self) -> int:
        return len(self.objects)

    @cached_property
    def counts(self) -> dict[str, int]:
        """For each class that is present."""
        found = Counter(one.label for one in self.objects)
        return {label: found[label] for label in (*self.classes, UNKNOWN) if found[label]}

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"count": self.count}
        if self.classes:
            record["counts"] = self.counts
        if self.doubt:
            record["doubt"] = self.doubt
        if self.set_aside:
            record["set_aside"] = [{"kind": one.kind, "box": one.box} for one in self.set_aside]
        return record

    def facts(self) -> list[Fact]:
        facts: list[Fact] = [counted(self.count, "object")]
        if self.doubt:
            facts = [(f"Unsure: {self.doubt}", AMBER), f"perhaps {self.count}"]
        facts += [(f"{label} {n}", self._color(label)) for label, n in self.counts.items()][:12]
        return facts + ([(f"{len(self.set_aside)} set aside", GREY)] if self.set_aside else [])

    def draw_outlines(self, canvas: Canvas, size: Size, pane: Rectangle, mirror: bool) -> None:
        for color, (points, ends) in self._outlines.items():
            inside = placed_points(points + 0.5, size, pane, mirror).astype(np.int32)
            cv2.polylines(canvas.image, np.split(inside, ends), True, color, max(2, canvas.px(1.6)))
        for one in self.set_aside:
            inside = placed_points(one.outline + 0.5, size, pane, mirror).astype(np.int32)
            cv2.polylines(canvas.image, [inside], True, GREY, canvas.px(2.5), cv2.LINE_AA)
            draw_caption(canvas, "set aside", inside[inside[:, 1].argmax()], GREY)

    @cached_property
    def _outlines(self) -> dict[Color, tuple[Doubles, Any]]:
        """For each colour all points, and where one outline ends and the next begins."""
        lines = defaultdict(list)
        for one in self.objects:
            lines[self._color(one.label or str(one.id))].append(one.outline)
        return {
            c: (np.concatenate(own), np.cumsum([*map(len, own)])[:-1]) for c, own in lines.items()
        }

    def _color(self, label: str) -> Color:
        """Without classes, neighbours differ in colour, which shows how they were split."""
        if not self.classes:
            return bgr_color(category_color(int(label) % 5))
        known = label in self.classes
        return bgr_color(category_color(self.classes.index(label)) if known else NO_CATEGORY)


def render_tray(image: Image, tally: "Tally") -> Image:
    """A copy of a picture with its objects outlined and numbered, and their counts."""
    canvas = Canvas(image.copy())
    size = size_of(image)
    tally.draw_outlines(canvas, size, (0, 0, *size), mirror=False)
    for one in tally.objects:
        draw_number(canvas, one.id, one.box)
    draw_chips(canvas, tally.facts(), None)
    return canvas.image


def draw_number(canvas: Canvas, number: int, box: Sequence[int]) -> None:
    left, top, right, bottom = box
    text = str(number)
    height = 11 if min(right - left, bottom - top) > canvas.px(22) else 6.5
    x, y = (left + right - canvas.text_width(text, height, True)) // 2, (top + bottom) // 2
    for shift, color in ((1, INK), (-1, INK), (0, CYAN)):
        canvas.text(text, x + shift, y + shift, height, color, bold=True)

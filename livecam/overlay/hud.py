"""What is drawn over the picture: machines, the palette, and the state of the player."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livecam.imaging.canvas import (
    AMBER,
    GREY,
    INK,
    LARGE,
    MARGIN,
    PALETTE_HEIGHT,
    SMALL,
    WHITE,
    Canvas,
    draw_box,
)
from livecam.imaging.images import LUMA, Fact, Rectangle, bgr_color
from livecam.machines.machine import Machine
from livecam.result import FrameResult
from livecam.runtime.text import counted


@dataclass(frozen=True)
class Status:
    """What the window shows and a saved clip does not."""

    facts: Sequence[str] = ()
    recording: str | None = None
    notice: str | None = None
    keys: Sequence[tuple[str, str]] = ()


def draw_machines(
    canvas: Canvas, shown: Sequence[tuple[Machine, Rectangle]], taken: list[Rectangle]
) -> None:
    """Labels keep clear of each other and of what is `taken`."""
    for machine, box in shown:
        draw_box(canvas, box, AMBER if machine.brand else WHITE)
    for machine, box in shown:
        taken.append(_draw_label(canvas, machine, box, taken))


def _draw_label(
    canvas: Canvas, machine: Machine, box: Rectangle, taken: Sequence[Rectangle]
) -> Rectangle:
    pad, swatch, height = canvas.px(9), canvas.px(11), canvas.px(44)
    step = swatch + canvas.px(4)
    detail = machine.kind if machine.kind != "other" else "machine"
    if machine.brand:
        detail += f" · {machine.confidence:.0%}"
    name = canvas.shortened(machine.title, canvas.width - 4 * pad, LARGE, bold=True)
    below = canvas.text_width(detail, SMALL) + pad // 2 + step * len(machine.paint)
    width = max(canvas.text_width(name, LARGE, bold=True), below) + 2 * pad
    x, y = _free_corner(canvas, box, width, height, taken)
    canvas.panel(x, y, width, height)
    canvas.text(name, x + pad, y + canvas.px(15), LARGE, AMBER if machine.brand else WHITE, True)
    middle = y + canvas.px(33)
    rim = canvas.px(1)
    at = canvas.text(detail, x + pad, middle, SMALL, GREY) + pad * 2 // 3
    for index, color in enumerate(machine.paint):
        canvas.dot(at + index * step - rim, middle, swatch + 2 * rim, GREY)
        canvas.dot(at + index * step, middle, swatch, bgr_color(color))
    return x, y, x + width, y + height


def _free_corner(
    canvas: Canvas, box: Rectangle, width: int, height: int, taken: Sequence[Rectangle]
) -> tuple[int, int]:
    gap = canvas.px(5)
    x = max(0, min(box[0], canvas.width - width - gap))
    inside = range(box[1] + gap, box[3], height // 2)
    for y in (box[1] - height - gap, box[3] + gap, *inside):
        clear = all(
            x >= right or x + width <= left or y >= bottom or y + height <= top
            for left, top, right, bottom in taken
        )
        if clear and 0 <= y <= canvas.height - height:
            return x, y
    return x, max(0, min(box[1], canvas.height - height))


def draw_palette(canvas: Canvas, result: FrameResult) -> Rectangle:
    """A bar along the bottom, dark to light, each colour as wide as its share."""
    margin = canvas.px(MARGIN)
    pad = canvas.px(4)
    height = canvas.px(PALETTE_HEIGHT)
    top = canvas.height - margin - height
    room = canvas.width - 2 * (margin + pad)
    canvas.panel(margin, top, room + 2 * pad, height)
    lightness = result.palette @ LUMA
    order = np.argsort(lightness)
    shares = result.quantization.shares[order]
    edges = (margin + pad + room * np.append(0, shares.cumsum())).round().astype(int).tolist()
    widest = canvas.text_width("88%", 11) + pad
    for index, share, left, right in zip(order, shares, edges, edges[1:], strict=False):
        canvas.fill(left, top + pad, right, top + height - pad, result.palette[index].tolist())
        if right - left >= widest:
            text = f"{share:.0%}"
            color = INK if lightness[index] > 140 else WHITE
            x = (left + right - canvas.text_width(text, 11)) // 2
            canvas.text(text, x, top + height // 2, 11, color)
    return 0, top, canvas.width, canvas.height


def result_facts(result: FrameResult) -> list[Fact]:
    facts: list[Fact] = [counted(len(result.palette), "colour")]
    if pca := result.pca:
        facts.append(f"PCA {pca.components} · {pca.variance_kept:.1%} kept · {pca.ratio:.1f}:1")
    if result.classic:
        facts.append(f"Classic: {result.classic.label} · mostly {result.classic.hue}")
    return facts + (result.marks.facts() if result.marks else [])


def draw_notice(canvas: Canvas, notice: str) -> None:
    pad, height = canvas.px(14), canvas.px(34)
    text = canvas.shortened(notice, canvas.width - 3 * pad, 15, bold=True)
    width = canvas.text_width(text, 15, bold=True) + 2 * pad
    x, y = (
        (canvas.width - width) // 2,
        canvas.height - canvas.px(2 * MARGIN + PALETTE_HEIGHT) - height,
    )
    canvas.panel(x, y, width, height, opacity=0.9)
    canvas.text(text, x + pad, y + height // 2, 15, bold=True)


def draw_keys(canvas: Canvas, keys: Sequence[tuple[str, str]]) -> None:
    pad, line = canvas.px(16), canvas.px(21)
    first = max(canvas.text_width(key, 13.5, bold=True) for key, _ in keys) + pad
    width = first + max(canvas.text_width(action, 13.5) for _, action in keys) + 2 * pad
    height = len(keys) * line + 2 * pad
    x, y = (canvas.width - width) // 2, (canvas.height - height) // 2
    canvas.panel(x, y, width, height, opacity=0.92)
    for row, (key, action) in enumerate(keys):
        middle = y + pad + row * line + line // 2
        canvas.text(key, x + pad, middle, 13.5, AMBER, bold=True)
        canvas.text(action, x + pad + first, middle, 13.5)

"""What is drawn over the picture beside the machines: the palette, and the player's state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from livecam.frame import Frame
from livecam.imaging.canvas import (
    AMBER,
    INK,
    MARGIN,
    PALETTE_HEIGHT,
    WHITE,
    Canvas,
)
from livecam.imaging.images import LUMA, Fact, Rectangle
from livecam.overlay.panel import Panel
from livecam.result import FrameResult
from livecam.runtime.text import counted, timecode


@dataclass(frozen=True)
class Status:
    """What the window shows and a saved clip does not."""

    facts: Sequence[str] = ()
    recording: str | None = None
    notice: str | None = None
    keys: Sequence[tuple[str, str]] = ()
    panel: Panel | None = None


def draw_palette(canvas: Canvas, result: FrameResult, at_top: bool) -> Rectangle:
    """A bar, dark to light, each colour as wide as its share."""
    margin = canvas.px(MARGIN)
    pad = canvas.px(4)
    height = canvas.px(PALETTE_HEIGHT)
    top = margin if at_top else canvas.height - margin - height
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
    return 0, top, canvas.width, top + height


def result_facts(result: FrameResult) -> list[Fact]:
    facts: list[Fact] = [counted(len(result.palette), "colour")]
    if pca := result.pca:
        facts.append(f"PCA {pca.components} · {pca.variance_kept:.1%} kept · {pca.ratio:.1f}:1")
    if result.classic:
        facts.append(f"Classic: {result.classic.label} · mostly {result.classic.hue}")
    return facts + (result.marks.facts() if result.marks else [])


def clock_text(frame: Frame) -> str:
    return f"{frame.clock:%Y-%m-%d %H:%M:%S}" if frame.clock else timecode(int(frame.time))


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
    pad = canvas.px(16)
    line = min(canvas.px(21), (canvas.height - pad) // len(keys))
    first = max(canvas.text_width(key, 13.5, bold=True) for key, _ in keys) + pad
    width = first + max(canvas.text_width(action, 13.5) for _, action in keys) + 2 * pad
    height = len(keys) * line + 2 * pad
    x, y = (canvas.width - width) // 2, (canvas.height - height) // 2
    canvas.panel(x, y, width, height, opacity=0.92)
    for row, (key, action) in enumerate(keys):
        middle = y + pad + row * line + line // 2
        canvas.text(key, x + pad, middle, 13.5, AMBER, bold=True)
        canvas.text(action, x + pad + first, middle, 13.5)

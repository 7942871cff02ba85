"""A frame's result as a picture: one of three views, at any size, with the HUD on top."""

from dataclasses import dataclass

import cv2
import numpy as np

from livecam.frame import FrameResult
from livecam.images import Image, Size, fitted, resized, scaled, size_of
from livecam.machines.machine import Machine
from livecam.options import View
from livecam.overlay import effects, hud
from livecam.overlay.canvas import WHITE, Canvas

INSET_SHARE = 0.3
# A smaller picture would be all HUD.
_SMALLEST_FOR_TEXT = 160, 120


@dataclass(frozen=True)
class Look:
    view: View = View.QUANTIZED
    mirror: bool = False
    hud: bool = True

    def natural_size(self, result: FrameResult) -> Size:
        width, height = size_of(result.image)
        return (2 * width if self.view == View.SPLIT else width), height


def render(result: FrameResult, look: Look, size: Size, status: hud.Status | None = None) -> Image:
    """The HUD is drawn after scaling and mirroring, so its text is sharp and reads forwards."""
    sources = {
        View.QUANTIZED: [result.image],
        View.ORIGINAL: [result.frame.image],
        View.SPLIT: [result.frame.image, result.image],
    }[look.view]
    canvas, panes = _compose(sources, size, look.mirror)
    if result.marks:
        effects.draw_marks(canvas, result.marks, size_of(result.image), panes[-1], look.mirror)
    if look.view == View.ORIGINAL:
        _draw_inset(canvas, result.image, panes[0], look)
    if look.hud:
        _draw_hud(canvas, result, panes, look.mirror, status or hud.Status())
    if status and status.notice:
        hud.draw_notice(canvas, status.notice)
    if status and status.keys:
        hud.draw_keys(canvas, status.keys)
    return canvas.image


def render_machines(image: Image, machines: list[Machine]) -> Image:
    """A copy of a picture with its machines marked."""
    canvas = Canvas(image.copy())
    hud.draw_machines(canvas, [(machine, machine.box) for machine in machines], [])
    return canvas.image


def render_box(image: Image, box: hud.Rectangle) -> Image:
    canvas = Canvas(image.copy())
    hud.draw_box(canvas, box, hud.AMBER)
    return canvas.image


def _compose(sources: list[Image], size: Size, mirror: bool) -> tuple[Canvas, list[hud.Rectangle]]:
    width, height = fitted(size_of(sources[0]), (max(1, size[0] // len(sources)), size[1]))
    width = size[0] if len(sources) == 1 and size[0] - width == 1 else width  # Rounding.
    height = size[1] if size[1] - height == 1 else height
    left, top = max(0, size[0] - len(sources) * width) // 2, (size[1] - height) // 2
    covered = (len(sources) * width, height) == size
    image = (np.empty if covered else np.zeros)((size[1], size[0], 3), np.uint8)
    panes = [(x, top, x + width, top + height) for x in range(left, size[0] - width + 1, width)]
    panes = panes[: len(sources)]
    for source, pane in zip(sources, panes, strict=False):
        _put(source, pane, mirror, image)
    return Canvas(image), panes


def _put(source: Image, pane: hud.Rectangle, mirror: bool, image_out: Image) -> None:
    left, top, right, bottom = pane
    part = resized(source, (right - left, bottom - top))
    image_out[top:bottom, left:right] = cv2.flip(part, 1) if mirror else part


def _draw_inset(canvas: Canvas, image: Image, pane: hud.Rectangle, look: Look) -> None:
    width, height = scaled((pane[2] - pane[0], pane[3] - pane[1]), INSET_SHARE)
    margin, rim = canvas.px(hud.MARGIN), canvas.px(1.5)
    floor = canvas.height - canvas.px(hud.MARGIN + hud.PALETTE_HEIGHT) * look.hud
    right, bottom = max(width, pane[2] - margin), max(height, min(pane[3], floor) - margin)
    canvas.fill(right - width - rim, bottom - height - rim, right + rim, bottom + rim, WHITE)
    _put(image, (right - width, bottom - height, right, bottom), look.mirror, canvas.image)


def _draw_hud(
    canvas: Canvas,
    result: FrameResult,
    panes: list[hud.Rectangle],
    mirror: bool,
    status: hud.Status,
) -> None:
    taken = []
    if canvas.width >= _SMALLEST_FOR_TEXT[0] and canvas.height >= _SMALLEST_FOR_TEXT[1]:
        taken = hud.draw_chips(canvas, [*hud.result_facts(result), *status.facts], status.recording)
        taken.append(hud.draw_palette(canvas, result))
    size = size_of(result.image)
    placed = [(m, hud.placed(m.box, size, pane, mirror)) for pane in panes for m in result.machines]
    hud.draw_machines(canvas, placed, taken)

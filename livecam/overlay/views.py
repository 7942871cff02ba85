"""A frame's result as a picture: one of three views, at any size, with the HUD on top."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from livecam.imaging.canvas import (
    AMBER,
    CYAN,
    INK,
    MAGENTA,
    MARGIN,
    PALETTE_HEIGHT,
    WHITE,
    Canvas,
    draw_box,
    draw_chips,
    placed,
    placed_points,
)
from livecam.imaging.images import Image, Rectangle, Size, fitted, resized, scaled, size_of
from livecam.machines.machine import Machine
from livecam.options import RenderOptions, View
from livecam.overlay import hud
from livecam.result import FrameResult, Marks
from livecam.runtime.jit import read_only

if TYPE_CHECKING:
    pass

INSET_SHARE = 0.3
# A smaller picture would be all HUD.
_SMALLEST_FOR_TEXT = 160, 120


def natural_size(result: FrameResult, options: RenderOptions) -> Size:
    width, height = size_of(result.image)
    return (2 * width if options.view == View.SPLIT else width), height


def render(
    result: FrameResult, options: RenderOptions, size: Size, status: hud.Status | None = None
) -> Image:
    """The HUD is drawn after scaling and mirroring, so its text is sharp and reads forwards."""
    images = {
        View.QUANTIZED: [result.image],
        View.ORIGINAL: [result.frame.image],
        View.SPLIT: [result.frame.image, result.image],
    }[View(options.view)]
    canvas, panes = _compose(images, size, options.mirror)
    if result.marks:
        draw_marks(canvas, result.marks, size_of(result.image), panes[-1], options.mirror)
    if options.view == View.ORIGINAL:
        _draw_inset(canvas, result.image, panes[0], options)
    if not options.no_hud:
        _draw_hud(canvas, result, panes, options.mirror, status or hud.Status())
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


def render_box(image: Image, box: Rectangle) -> Image:
    canvas = Canvas(image.copy())
    draw_box(canvas, box, AMBER)
    return canvas.image


def _compose(images: list[Image], size: Size, mirror: bool) -> tuple[Canvas, list[Rectangle]]:
    """The images side by side, and where each one lies."""
    width, height = fitted(size_of(images[0]), (max(1, size[0] // len(images)), size[1]))
    if len(images) == 1 and size[0] - width == 1:  # Rounding must not leave a black line.
        width = size[0]
    if size[1] - height == 1:
        height = size[1]
    left, top = max(0, size[0] - len(images) * width) // 2, (size[1] - height) // 2
    is_covered = (len(images) * width, height) == size
    shape = size[1], size[0], 3
    whole = np.empty(shape, np.uint8) if is_covered else np.zeros(shape, np.uint8)
    panes = [(x, top, x + width, top + height) for x in range(left, size[0] - width + 1, width)]
    panes = panes[: len(images)]
    for image, pane in zip(images, panes, strict=False):
        _put(image, pane, mirror, whole)
    return Canvas(whole), panes


def _put(image: Image, pane: Rectangle, mirror: bool, image_out: Image) -> None:
    left, top, right, bottom = pane
    part = resized(image, (right - left, bottom - top))
    image_out[top:bottom, left:right] = cv2.flip(part, 1) if mirror else part


def _draw_inset(canvas: Canvas, image: Image, pane: Rectangle, options: RenderOptions) -> None:
    width, height = scaled((pane[2] - pane[0], pane[3] - pane[1]), INSET_SHARE)
    margin = canvas.px(MARGIN)
    rim = canvas.px(1.5)
    floor = canvas.height
    if not options.no_hud:
        floor -= canvas.px(MARGIN + PALETTE_HEIGHT)
    right, bottom = max(width, pane[2] - margin), max(height, min(pane[3], floor) - margin)
    canvas.fill(right - width - rim, bottom - height - rim, right + rim, bottom + rim, WHITE)
    _put(image, (right - width, bottom - height, right, bottom), options.mirror, canvas.image)


def _draw_hud(
    canvas: Canvas, result: FrameResult, panes: list[Rectangle], mirror: bool, status: hud.Status
) -> None:
    taken = []
    if canvas.width >= _SMALLEST_FOR_TEXT[0] and canvas.height >= _SMALLEST_FOR_TEXT[1]:
        taken = draw_chips(canvas, [*hud.result_facts(result), *status.facts], status.recording)
        taken.append(hud.draw_palette(canvas, result))
    size = size_of(result.image)
    shown = [(m, placed(m.box, size, pane, mirror)) for pane in panes for m in result.machines]
    hud.draw_machines(canvas, shown, taken)


def draw_marks(canvas: Canvas, marks: Marks, size: Size, pane: Rectangle, mirror: bool) -> None:

    if marks.edges is not None:
        _draw_edges(canvas, marks.edges, pane, mirror)
    if marks.corners is not None:
        outer, inner = 2 * canvas.px(3.5), 2 * canvas.px(2.5)
        for x, y in placed_points(marks.corners, size, pane, mirror).astype(int).tolist():
            canvas.dot(x - outer // 2, y, outer, INK)
            canvas.dot(x - inner // 2, y, inner, MAGENTA)
    for face in marks.faces or []:
        draw_box(canvas, placed(face.box, size, pane, mirror), CYAN)
        for eye in face.eyes:
            left, top, right, bottom = placed(eye, size, pane, mirror)
            centre = ((left + right) // 2, (top + bottom) // 2)
            radius = (right - left) // 3
            cv2.circle(canvas.image, centre, radius, CYAN, canvas.px(1), cv2.LINE_AA)
    if marks.tray:
        marks.tray.draw_outlines(canvas, size, pane, mirror)


def _draw_edges(canvas: Canvas, edges: Image, pane: Rectangle, mirror: bool) -> None:
    mask = resized(edges, (pane[2] - pane[0], pane[3] - pane[1]))
    if size_of(mask) < size_of(edges):  # Shrinking has thinned the lines.
        mask = np.asarray(cv2.convertScaleAbs(mask, alpha=edges.shape[1] / mask.shape[1]))
    mask = np.asarray(cv2.flip(mask, 1)) if mirror else mask
    # A dark line under a light one shows on any colour.
    canvas.stamp(read_only(mask), pane[0] + 1, pane[1] + 1, INK, 0.8)
    canvas.stamp(read_only(mask), pane[0], pane[1], WHITE, 1.0)

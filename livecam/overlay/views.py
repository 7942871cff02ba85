"""A frame's result as a picture: one of three views, at any size, with the HUD on top."""

from typing import TYPE_CHECKING, Unpack

import cv2
import numpy as np

from livecam.errors import UsageError
from livecam.imaging.canvas import (
    AMBER,
    CYAN,
    INK,
    MAGENTA,
    MARGIN,
    WHITE,
    Canvas,
    covered_area,
    draw_box,
    draw_chips,
    placed,
    placed_points,
)
from livecam.imaging.images import (
    Fact,
    Image,
    Rectangle,
    Size,
    fitted,
    output_size,
    resized,
    scaled,
    size_of,
)
from livecam.machines.labels import draw_machines
from livecam.options import DrawOptions, HudPart, RenderOptions, View
from livecam.options.keywords import DrawKeywords
from livecam.overlay import hud
from livecam.overlay.areas import draw_areas
from livecam.overlay.panel import draw_panel
from livecam.result import FrameResult, Marks
from livecam.runtime.jit import read_only

if TYPE_CHECKING:
    pass

INSET_SHARES = 0.3, 0.2
# Apps write their captions over the bottom of a portrait video.
CAPTION_SHARE = 0.25
# A smaller picture would be all HUD.
_SMALLEST_FOR_TEXT = 160, 120


def natural_size(result: FrameResult, options: RenderOptions) -> Size:
    width, height = size_of(result.image)
    return (2 * width if options.view == View.SPLIT else width), height


@DrawOptions.documented
def draw(result: FrameResult, **keywords: Unpack[DrawKeywords]) -> Image:
    """A new image of a result, as the window shows it.

    Args:
        result: From `Pipeline.step` or `process`.
    """
    if not isinstance(result, FrameResult):
        raise UsageError(f"draw() takes a FrameResult, not a {type(result).__name__}")
    options = DrawOptions.from_keywords("draw", keywords)
    return render(result, options, output_size(natural_size(result, options), options.output_size))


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
    status = status or hud.Status()
    _draw_hud(canvas, result, panes, options, status)
    if status.panel:
        draw_panel(canvas, result, status.panel)
    if status.notice:
        hud.draw_notice(canvas, status.notice)
    if status.keys:
        hud.draw_keys(canvas, status.keys)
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


def _draw_hud(
    canvas: Canvas,
    result: FrameResult,
    panes: list[Rectangle],
    options: RenderOptions,
    status: hud.Status,
) -> None:
    parts = options.parts
    is_portrait_video = canvas.height > canvas.width and result.frame.picture is None
    if is_portrait_video:
        canvas.floor = round((1 - CAPTION_SHARE) * canvas.height)
    if result.areas and HudPart.AREAS in parts:
        draw_areas(canvas, result.areas, panes[-1], options.mirror)
    taken = []
    if canvas.width >= _SMALLEST_FOR_TEXT[0] and canvas.height >= _SMALLEST_FOR_TEXT[1]:
        if HudPart.PALETTE in parts:
            taken.append(hud.draw_palette(canvas, result, at_top=is_portrait_video))
        facts: list[Fact] = [hud.clock_text(result.frame)] if HudPart.CLOCK in parts else []
        if HudPart.INFO in parts:
            facts += [*hud.result_facts(result), *status.facts]
        top = taken[0][3] - canvas.px(5) if taken and is_portrait_video else 0
        taken += draw_chips(canvas, facts, status.recording if parts else None, top)
    size = size_of(result.image)
    shown = [
        (machine, placed(machine.box, size, pane, options.mirror))
        for pane in panes
        for machine in result.machines
    ]
    if HudPart.NAMES in parts:
        draw_machines(canvas, shown, taken)
    if HudPart.INSET in parts and options.view == View.ORIGINAL:
        obstacles = [box for _, box in shown]
        _draw_inset(canvas, result.image, panes[0], obstacles, taken, options.mirror)


def _draw_inset(
    canvas: Canvas,
    image: Image,
    pane: Rectangle,
    machines: list[Rectangle],
    taken: list[Rectangle],
    mirror: bool,
) -> None:
    """In a corner that is free. Where none is, it is smaller, or else left out."""
    margin = canvas.px(MARGIN)
    bars = [place for place in taken if place[2] - place[0] == canvas.width]
    ceiling = max([pane[1], *(place[3] for place in taken if place[3] < canvas.px(100))]) + margin
    floor = min(pane[3], canvas.floor, *(bar[1] for bar in bars if bar[1] > ceiling)) - margin
    for share in INSET_SHARES:
        width, height = scaled((pane[2] - pane[0], pane[3] - pane[1]), share)
        for top in floor - height, ceiling:
            for left in pane[2] - margin - width, pane[0] + margin:
                place = left, top, left + width, top + height
                rim = canvas.px(1.5)
                framed = left - rim, top - rim, place[2] + rim, place[3] + rim
                fits = covered_area(place, [pane]) == width * height and place[3] <= floor
                if fits and not covered_area(framed, [*machines, *taken]):
                    canvas.fill(*framed, WHITE)
                    _put(image, place, mirror, canvas.image)
                    return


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

"""Drawing what the effects found."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from livecam.images import Image, Size, resized, size_of
from livecam.jit import read_only
from livecam.marks import Marks
from livecam.overlay import hud
from livecam.overlay.canvas import INK, WHITE, Canvas

if TYPE_CHECKING:
    from livecam.tray.tally import Tally

CYAN, MAGENTA = (255, 230, 40), (220, 70, 255)


def draw_marks(canvas: Canvas, marks: Marks, size: Size, pane: hud.Rectangle, mirror: bool) -> None:
    def to_pane(points: np.ndarray) -> np.ndarray:
        shares = points / size
        shares[:, 0] = 1 - shares[:, 0] if mirror else shares[:, 0]
        return np.asarray(pane[:2] + shares * np.subtract(pane[2:], pane[:2]))

    if marks.edges is not None:
        _draw_edges(canvas, marks.edges, pane, mirror)
    if marks.corners is not None:
        outer, inner = 2 * canvas.px(3.5), 2 * canvas.px(2.5)
        for x, y in to_pane(marks.corners).astype(int).tolist():
            canvas.dot(x - outer // 2, y, outer, INK)
            canvas.dot(x - inner // 2, y, inner, MAGENTA)
    for face in marks.faces or []:
        hud.draw_box(canvas, hud.placed(face.box, size, pane, mirror), CYAN)
        for eye in face.eyes:
            left, top, right, bottom = hud.placed(eye, size, pane, mirror)
            centre, radius = ((left + right) // 2, (top + bottom) // 2), (right - left) // 3
            cv2.circle(canvas.image, centre, radius, CYAN, canvas.px(1), cv2.LINE_AA)
    if marks.tray:
        for color, (points, ends) in marks.tray.outlines.items():
            lines = np.split(to_pane(points + 0.5).astype(np.int32), ends)
            cv2.polylines(canvas.image, lines, True, color, max(2, canvas.px(1.6)))


def render_tray(image: Image, tally: "Tally") -> Image:
    """A copy of a picture with its objects outlined and numbered, and their counts."""
    canvas, size = Canvas(image.copy()), size_of(image)
    draw_marks(canvas, Marks(tray=tally), size, (0, 0, *size), mirror=False)
    for one in tally.objects:
        left, top, right, bottom = one.box
        text, height = str(one.id), 11 if min(right - left, bottom - top) > canvas.px(22) else 6.5
        x, y = (left + right - canvas.text_width(text, height, True)) // 2, (top + bottom) // 2
        for shift, color in ((1, INK), (-1, INK), (0, CYAN)):
            canvas.text(text, x + shift, y + shift, height, color, bold=True)
    hud.draw_chips(canvas, tally.facts(), None)
    return canvas.image


def _draw_edges(canvas: Canvas, edges: Image, pane: hud.Rectangle, mirror: bool) -> None:
    mask = resized(edges, (pane[2] - pane[0], pane[3] - pane[1]))
    if size_of(mask) < size_of(edges):  # Shrinking has thinned the lines.
        mask = np.asarray(cv2.convertScaleAbs(mask, alpha=edges.shape[1] / mask.shape[1]))
    mask = np.asarray(cv2.flip(mask, 1)) if mirror else mask
    # A dark line under a light one shows on any colour.
    canvas.stamp(read_only(mask), pane[0] + 1, pane[1] + 1, INK, 0.8)
    canvas.stamp(read_only(mask), pane[0], pane[1], WHITE, 1.0)

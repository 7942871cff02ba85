"""Drawing ignored areas, zones and lines."""

import cv2
import numpy as np

from livecam.imaging.canvas import CYAN, GREY, INK, MAGENTA, Canvas, draw_caption, placed_points
from livecam.imaging.images import Color, Rectangle
from livecam.machines.areas import AreaReport, corners_of


def draw_areas(canvas: Canvas, report: AreaReport, pane: Rectangle, mirror: bool) -> None:
    def outline(shares: np.ndarray, color: Color, closed: bool) -> np.ndarray:
        points = placed_points(shares.astype(float), (1, 1), pane, mirror).astype(np.int32)
        for shade, width in (INK, 3.5), (color, 1.5):
            cv2.polylines(canvas.image, [points], closed, shade, canvas.px(width), cv2.LINE_AA)
        return points

    for area in report.areas.ignore:
        draw_caption(canvas, "ignored", outline(corners_of(area), GREY, True).min(axis=0), GREY)
    for name, area in report.areas.zones.items():
        draw_caption(canvas, name, outline(corners_of(area), CYAN, True).min(axis=0), CYAN)
    size = np.subtract(pane[2:], pane[:2])
    for name, line in report.areas.lines.items():
        ends = np.reshape(line, (2, 2))
        along = (ends[1] - ends[0]) * size
        along *= canvas.px(8) / max(np.linalg.norm(along), 1e-6)
        inwards = np.array([along[1], -along[0]])
        arrow = ends.mean(axis=0) + np.array([along, 1.6 * inwards, -along]) / size
        outline(arrow, MAGENTA, False)
        start, end = outline(ends, MAGENTA, False)
        draw_caption(canvas, report.caption(name), start + (end - start) // 6, MAGENTA)

"""Smoothing a frame while keeping its edges, into a colour space in which hue counts for more.

This is a fast guided filter (He and Sun, 2015). On a grid of cells, the smoothed colour is fitted
as a linear function of lightness. At full size, each pixel's own lightness is put into it. Edges
thus keep their full sharpness, while texture that is finer than a cell is gone.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from livecam.color.poster.upsampling import upsample
from livecam.imaging.images import Colors, Floats, Image, Rectangle
from livecam.runtime.jit import kernel

CHROMA_WEIGHT = 2.75
# Oklab's axes, taken as linear in sRGB's levels, and scaled so that every colour fits a byte.
_OKLAB_AXES = np.array([[0.073, 0.676, 0.251], [0.112, -0.454, 0.342], [-0.394, 0.3, 0.094]])
_TO_POSTER = (0.4 * _OKLAB_AXES * [[1], [CHROMA_WEIGHT], [CHROMA_WEIGHT]]).astype(np.float32)
NEUTRAL = np.array([0, 128, 128], np.float32)

# Contrast below these levels of lightness is smoothed away: in the scenery, and on a machine.
SCENERY_LEVELS, MACHINE_LEVELS = 5.0, 2.5
# How much of its own detail a machine keeps, and how much its outlines are strengthened.
DETAIL_SHARE, OUTLINE_SHARE = 0.7, 0.25
# A cell that changes by less than this from frame to frame is averaged over a few frames.
STEADY_LEVELS = 6.0


def to_poster_space(colors: Colors) -> Colors:
    return np.asarray(np.rint(colors @ _TO_POSTER.T + NEUTRAL).clip(0, 255), np.uint8)


def to_bgr(colors: Floats) -> Floats:
    bgr = (colors - NEUTRAL) @ np.linalg.inv(_TO_POSTER).T
    return np.asarray(bgr.clip(0, 255), np.float32)


class Smoother:
    """Use one for each video. After a call, `cells` and `on_machine` are those of that frame."""

    def __init__(self, cells_across: int) -> None:
        self._cells_across = cells_across
        self._result = np.empty(0, np.uint8)
        self._steady = np.empty((3, 0, 0), np.float32)
        self.cells = self._steady
        """3 x rows x columns: lightness and two axes of chroma, which are 0 for grey."""
        self.on_machine = np.empty((0, 0), np.float32)
        self.subject = self.on_machine
        """From 0 to 1, where detail is kept. It follows the machines smoothly."""

    def smoothed(self, image: Image, machines: Sequence[Rectangle], is_cut: bool) -> Image:
        """The next call writes into the same array."""
        height, width = image.shape[:2]
        cell = min(max(1, round(max(height, width) / self._cells_across)), 256)
        means = _cell_means(image, cell, _TO_POSTER)
        if is_cut or means.shape != self._steady.shape:
            self._steady = means
        else:
            _follow(means, STEADY_LEVELS, self._steady)
        self.on_machine = _mask(machines, cell, means.shape[1:])
        latest = self.on_machine if machines else _middle(*means.shape[1:])
        if self._steady is means:
            self.subject = latest.copy()
        else:
            self.subject += 0.25 * (latest - self.subject)
        lines = self._fitted_lines()
        if self._result.shape != image.shape:
            self._result = np.empty_like(image)
        lines[3:] += NEUTRAL[:, None, None]
        upsample(image, lines, cell, _TO_POSTER[0], self._result)
        return self._result

    def _fitted_lines(self) -> Floats:
        """For each cell, three slopes and then three intercepts."""
        guide = self._steady[0]
        detail = DETAIL_SHARE * self.subject
        self.cells = np.empty_like(self._steady)
        moments = np.empty((8, *guide.shape), np.float32)
        for plane, cells in zip(self._steady, self.cells, strict=True):
            cv2.medianBlur(cv2.medianBlur(plane, 3), 3, cells)
            cells += detail * (plane - cells)
        lightness = self.cells[0]
        outlines = lightness - cv2.blur(lightness, (9, 9))
        targets = lightness + OUTLINE_SHARE * self.subject * outlines, *self.cells[1:]
        for index, plane in enumerate((*targets, guide)):
            _blur(plane, moments[index])
            _blur(plane * guide, moments[4 + index])
        lines = _regression(moments, self.subject, SCENERY_LEVELS, MACHINE_LEVELS)
        for plane in lines:
            _blur(plane, plane)
        return lines


def _blur(plane: Floats, plane_out: Floats) -> None:
    weights = np.full(3, 1 / 3, np.float32)
    cv2.sepFilter2D(plane, -1, weights, weights, plane_out, borderType=cv2.BORDER_REPLICATE)


@lru_cache(2)
def _middle(rows: int, columns: int) -> Floats:
    """Without a machine, the subject is mostly there, as a face is before a webcam."""
    down, across = (np.hanning(count + 2)[1:-1] for count in (rows, columns))
    return np.asarray(np.minimum(1.3 * np.outer(down, across), 1), np.float32)


def _mask(machines: Sequence[Rectangle], cell: int, shape: tuple[int, ...]) -> Floats:
    """From 0 to 1. Its edge is soft, so that no box shows in the picture."""
    mask = np.zeros(shape, np.float32)
    for box in machines:
        left, top, right, bottom = (max(0, round(side / cell)) for side in box)
        mask[top:bottom, left:right] = 1
    return np.asarray(cv2.blur(mask, (7, 7)), np.float32) if machines else mask


@kernel
def _cell_means(image: Image, cell: int, matrix: Floats) -> Floats:
    height, width = image.shape[:2]
    rows, columns = -(-height // cell), -(-width // cell)
    means = np.empty((3, rows, columns), np.float32)
    pixels = image.reshape(height, -1)
    sums = np.empty(3 * width, np.uint16)
    colors = np.empty((3, columns), np.float32)
    for row in range(rows):
        top, bottom = row * cell, min(height, (row + 1) * cell)
        sums[:] = 0
        for y in range(top, bottom):
            line = pixels[y]
            for i in range(3 * width):
                sums[i] += line[i]
        for column in range(columns):
            left, right = column * cell, min(width, (column + 1) * cell)
            blue = green = red = 0
            for at in range(np.uint64(3 * left), np.uint64(3 * right), np.uint64(3)):
                blue += sums[at]
                green += sums[at + np.uint64(1)]
                red += sums[at + np.uint64(2)]
            share = np.float32(1) / np.float32((bottom - top) * (right - left))
            colors[0, column] = share * np.float32(blue)
            colors[1, column] = share * np.float32(green)
            colors[2, column] = share * np.float32(red)
        for axis in range(3):
            a, b, c = matrix[axis]
            plane = means[axis, row]
            for column in range(columns):
                plane[column] = (
                    a * colors[0, column] + b * colors[1, column] + c * colors[2, column]
                )
    return means


@kernel
def _follow(latest: Floats, levels: float, steady_io: Floats) -> None:
    """Noise and an encoder's flicker are damped; motion, which is a larger change, is not."""
    new, old = latest.reshape(3, -1), steady_io.reshape(3, -1)
    rate = np.float32(1 / levels**2)
    for i in range(new.shape[1]):
        a, b, c = new[0, i] - old[0, i], new[1, i] - old[1, i], new[2, i] - old[2, i]
        share = min(np.float32(0.2) + rate * (a * a + b * b + c * c), np.float32(1))
        old[0, i] += share * a
        old[1, i] += share * b
        old[2, i] += share * c


@kernel
def _regression(moments: Floats, on_machine: Floats, scenery: float, machine: float) -> Floats:
    """`moments` has the local means of the three targets and the guide, then of each times the
    guide. The ridge draws a slope to zero where the guide varies by less than the given levels."""
    means, mask = moments.reshape(8, -1), on_machine.reshape(-1)
    lines = np.empty((6, len(mask)), np.float32)
    for axis in range(3):
        slopes, intercepts = lines[axis], lines[3 + axis]
        for i in range(len(mask)):
            levels = np.float32(scenery) + mask[i] * np.float32(machine - scenery)
            variance = means[7, i] - means[3, i] * means[3, i]
            covariance = means[4 + axis, i] - means[axis, i] * means[3, i]
            slope = covariance / (variance + levels * levels)
            slopes[i] = slope
            intercepts[i] = means[axis, i] - slope * means[3, i]
    return lines.reshape(6, on_machine.shape[0], on_machine.shape[1])

"""The small network that says, for each cell of two by two pixels, what lies there."""

from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from livecam.imaging.images import Doubles, Floats, Image, Rectangle, resized, size_of
from livecam.runtime.onnx import open_session
from livecam.runtime.threads import thread_count

WEIGHTS = Path(__file__).parents[1] / "data" / "seeds.onnx"
CELL_PIXELS = 2
_SIDE_STEP_PIXELS, _SMALL_PIXELS = 32, 256
# A larger picture is taken in strips that overlap, to bound the memory.
_STRIP_PIXELS, _OVERLAP_PIXELS = 2_000_000, 64


@dataclass(frozen=True, eq=False)
class Maps:
    """All but the two offsets and the radius are log odds."""

    seen: Image
    """What the network was shown."""
    window: Rectangle
    """The part of the picture that the cells cover."""
    cover: Floats
    """An object is here."""
    centre: Floats
    """Its middle is here."""
    right: Floats
    down: Floats
    """The way to its middle, in radii."""
    log_radius: Floats
    """Of half its width, in cells."""
    coin: Floats
    aside: Floats
    """A ruler, a colour card or a label."""
    ink: Floats
    heap: Floats
    blur: Floats
    busy: Floats
    """The background is not plain."""

    @cached_property
    def colors(self) -> Image:
        """Of each cell."""
        return resized(self.seen, (self.cover.shape[1], self.cover.shape[0]))

    def with_second_look(self) -> "Maps":
        """The mean with what the network makes of it upside down, where it slips elsewhere."""
        turned = Maps(
            self.seen, self.window, *_said_of(self.seen[::-1, ::-1].copy())[:, ::-1, ::-1]
        )
        turned = replace(turned, right=-turned.right, down=-turned.down)
        names = [one.name for one in fields(self)][2:]
        means = ((getattr(self, name) + getattr(turned, name)) / 2 for name in names)
        return Maps(self.seen, self.window, *means)

    @property
    def cell_size(self) -> Doubles:
        """Its width and height in the picture's pixels."""
        extent = np.subtract(self.window[2:], self.window[:2])
        return np.asarray(extent / size_of(self.colors))

    @property
    def zoom(self) -> float:
        """At which the network saw the picture."""
        return float(CELL_PIXELS / self.cell_size.mean())

    def cells_at(self, points: Doubles) -> tuple[Any, Any]:
        """The rows and the columns of these points of the picture."""
        cells = ((points - self.window[:2]) / self.cell_size).astype(int)
        columns, rows = cells.clip(0, np.subtract(size_of(self.colors), 1)).T
        return rows, columns


def maps_of(image: Image, zoom: float, window: Rectangle | None = None) -> Maps:
    left, top, right, bottom = window = window or (0, 0, *size_of(image))
    width, height = (
        _SIDE_STEP_PIXELS * max(1, round(zoom * side / _SIDE_STEP_PIXELS))
        for side in (right - left, bottom - top)
    )
    part = image[top:bottom, left:right]
    seen: Image
    if zoom > 1:
        seen = np.asarray(cv2.resize(part, (width, height), interpolation=cv2.INTER_CUBIC))
    else:
        seen = np.ascontiguousarray(resized(part, (width, height)))
    return Maps(seen, window, *_said_of(seen))


def _said_of(seen: Image) -> Floats:
    width, height = size_of(seen)
    if max(width, height) < _SMALL_PIXELS:
        return _with_surroundings(seen)
    step = _SIDE_STEP_PIXELS * max(4, _STRIP_PIXELS // width // _SIDE_STEP_PIXELS)
    strips = []
    for start in range(0, height, step):
        first = max(0, start - _OVERLAP_PIXELS)
        said = _run(seen[first : start + step + _OVERLAP_PIXELS])
        strips.append(said[:, (start - first) // CELL_PIXELS :][:, : step // CELL_PIXELS])
    return np.concatenate(strips, axis=1)


def _with_surroundings(seen: Image) -> Floats:
    """The network judges an object by what is around it, so a small picture gets more ground."""
    border = np.concatenate([seen[0], seen[-1], seen[:, 0], seen[:, -1]])
    ground = np.median(border, axis=0).tolist()
    margin = _SIDE_STEP_PIXELS
    wider = cv2.copyMakeBorder(
        seen, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=ground
    )
    cells = margin // CELL_PIXELS
    return np.ascontiguousarray(_run(np.asarray(wider))[:, cells:-cells, cells:-cells])


def _run(seen: Image) -> Floats:
    return np.asarray(_session(thread_count()).run(None, {"image": seen[None]})[0][0])


def chance(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


@cache
def _session(threads: int) -> Any:
    return open_session(WEIGHTS, threads=threads)

"""Ignored areas, zones and lines. A machine stands at the middle of its box's lower edge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from livecam.frame import Frame
from livecam.imaging.change import Mask
from livecam.imaging.images import Doubles, Floats, Size, size_of
from livecam.machines.machine import Machine
from livecam.options import AreaOptions
from livecam.runtime.jit import kernel

IN, OUT = "in", "out"
# A machine has crossed a line once it is past it by these shares of its box's width and height.
# A box that jitters, or that another machine half covers, moves its middle by less.
PAST_LINE_SHARES = 0.25, 0.15
# A live track that has been gone for this long does not come back.
_FORGET_AFTER_SECONDS = 30.0


def feet_of(boxes: Doubles, frame: Size) -> Doubles:
    """For rows of boxes, in fractions of the frame."""
    feet = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
    return np.asarray(feet / frame).clip(0, 1)


def corners_of(points: Sequence[float]) -> Floats:
    """Of an area. Two points stand for a rectangle."""
    if len(points) == 4:
        left, top, right, bottom = points
        points = left, top, right, top, right, bottom, left, bottom
    return np.array(points, np.float32).reshape(-1, 2)


def _holds(points: Sequence[float], feet: Doubles) -> Mask:
    # An area that reaches the frame's edge holds the machines that stand on that edge.
    return _are_inside(corners_of(points), feet.clip(1e-4, 1 - 1e-4))


@kernel
def _are_inside(corners: Floats, points: Doubles) -> Mask:
    """By the even-odd rule."""
    inside = np.zeros(len(points), np.bool_)
    for corner in range(len(corners)):
        x, y = corners[corner]
        last_x, last_y = corners[corner - 1]
        for index in range(len(points)):
            level = points[index, 1]
            if (y > level) != (last_y > level):
                inside[index] ^= points[index, 0] < x + (level - y) * (last_x - x) / (last_y - y)
    return inside


@dataclass(frozen=True)
class Areas:
    """Those of one camera, each as x, y, x, y, ... in fractions of the frame."""

    ignore: list[Sequence[float]] = field(default_factory=list)
    zones: dict[str, Sequence[float]] = field(default_factory=dict)
    lines: dict[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, options: AreaOptions) -> Self:
        checked: Any = options  # Its checks have left numbers, and pairs of a name and numbers.
        return cls(list(checked.ignore), dict(checked.zones), dict(checked.lines))

    def __bool__(self) -> bool:
        return bool(self.ignore or self.zones or self.lines)

    def ignores(self, feet: Doubles) -> Mask:
        ignored = np.zeros(len(feet), np.bool_)
        for area in self.ignore:
            ignored |= _holds(area, feet)
        return ignored

    def zones_at(self, feet: Doubles) -> list[str]:
        """Those that hold any of them."""
        return [name for name, area in self.zones.items() if _holds(area, feet).any()]


@dataclass(frozen=True)
class Crossing:
    line: str
    direction: str
    time: float


class CrossingCounter:
    """Follows one machine. It counts a crossing only when the machine is well past the line, so
    one that idles on it counts once."""

    def __init__(self, areas: Areas, frame: Size) -> None:
        self._areas = areas
        self._frame = frame
        self._last: tuple[float, complex] | None = None
        self._sides: dict[str, bool] = {}
        """For each line, whether the machine was last clearly on its inner side."""
        self._stepped_over: dict[str, float | None] = {}
        """When it last did; None if that was past the line's ends, or in an ignored area."""

    def update(self, time: float, box: Sequence[float]) -> list[Crossing]:
        """Places are complex numbers, which are far quicker than arrays of two."""
        left, top, right, bottom = box
        width, height = self._frame
        foot = complex(min(max((left + right) / 2 / width, 0), 1), min(max(bottom / height, 0), 1))
        then, before = self._last or (time, foot)
        self._last = time, foot
        crossings = []
        for name, points in self._areas.lines.items():
            start = complex(*points[:2])
            along = complex(*points[2:]) - start
            depth, depth_before = (-((one - start) / along).imag for one in (foot, before))
            is_inside = depth > 0
            if is_inside != (depth_before > 0):
                share = depth_before / (depth_before - depth)
                place = before + share * (foot - before)
                is_on_line = -0.02 <= ((place - start) / along).real <= 1.02
                is_ignored = self._areas.ignores(np.array([[place.real, place.imag]]))[0]
                counts = is_on_line and not is_ignored
                self._stepped_over[name] = then + share * (time - then) if counts else None
            margin = abs(along.imag) * PAST_LINE_SHARES[0] * (right - left) / width
            margin += abs(along.real) * PAST_LINE_SHARES[1] * (bottom - top) / height
            is_well_past = abs(depth) * abs(along) ** 2 > margin
            if self._sides.setdefault(name, is_inside) != is_inside and is_well_past:
                self._sides[name] = is_inside
                if (when := self._stepped_over[name]) is not None:
                    crossings.append(Crossing(name, IN if is_inside else OUT, when))
        return crossings


@dataclass(frozen=True, eq=False)
class AreaReport:
    """What the areas make of one frame."""

    areas: Areas
    ignored: list[Machine] = field(default_factory=list)
    zones: dict[int, list[str]] = field(default_factory=dict)
    """By the id of each machine that stands in any."""
    crossings: list[tuple[int, Crossing]] = field(default_factory=list)
    """Those that became certain in this frame, each with its machine's id."""
    totals: Counter[tuple[str, str]] | None = None
    """So far, by line and direction."""

    def caption(self, line: str) -> str:
        if self.totals is None:
            return line
        return f"{line}: {self.totals[line, IN]} in, {self.totals[line, OUT]} out"

    def to_dict(self) -> dict[str, Any]:
        return {
            "zones": [{"id": id, "zone": zone} for id, own in self.zones.items() for zone in own],
            "crossings": [
                {"id": id, "line": one.line, "direction": one.direction, "time": round(one.time, 3)}
                for id, one in self.crossings
            ],
        }


class AreaWatcher:
    """The areas of a running video."""

    def __init__(self, areas: Areas) -> None:
        self.report = AreaReport(areas, totals=Counter())
        self._counters: dict[int, tuple[CrossingCounter, float]] = {}

    def update(self, frame: Frame, machines: list[Machine]) -> list[Machine]:
        """Returns the machines that count, and leaves the rest in `report`."""
        areas, size = self.report.areas, size_of(frame.image)
        is_new_scene = frame.jumped or frame.picture is not None
        self._counters = {
            id: (counter, seen)
            for id, (counter, seen) in self._counters.items()
            if frame.time - seen < _FORGET_AFTER_SECONDS and not is_new_scene
        }
        counted, ignored, crossings = [], [], []
        zones = {}
        for machine in machines:
            counter, _ = self._counters.get(machine.id) or (CrossingCounter(areas, size), 0)
            self._counters[machine.id] = counter, frame.time
            if not machine.missed:
                crossings += [(machine.id, one) for one in counter.update(frame.time, machine.box)]
            foot = feet_of(np.array([machine.box], float), size)
            if areas.ignores(foot)[0]:
                ignored.append(machine)
                continue
            counted.append(machine)
            if own := areas.zones_at(foot):
                zones[machine.id] = own
        totals = Counter(self.report.totals)
        totals.update((one.line, one.direction) for _, one in crossings)
        self.report = AreaReport(areas, ignored, zones, crossings, totals)
        return counted

"""A visit of one machine, and the rule that joins its pieces.

A piece is as long as one track. The same rule joins pieces within a video, across the seams
between its parts, and across the files of one camera.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from livecam import boxes
from livecam.boxes import Box
from livecam.images import Doubles, Size
from livecam.machines.machine import Machine
from livecam.machines.tracking.appearance import Appearance
from livecam.machines.tracking.motion import Motion, cut_sides

Span = tuple[float, float]

LONGEST_GAP_SECONDS = 5.0
"""For a machine that moves. One that is parked may go unseen for any time."""
MOST_JOIN_COST = 7.0
# What a second unseen adds to that cost, and one for which it would have been out of the frame.
_GAP_COST, _AWAY_COST = 0.6, 4.0
_OTHER_MAKE_COST = 6.0
# Across a cut its place tells nothing, so it must look the same.
_CUT_COST = 5.0
# A name this sure stands, even where the machine is seen better at another time.
_SURE_CONFIDENCE = 0.9
# A machine rests when its box keeps this share of its place for this long. What passes in front
# of it may take the last figure to cover it.
_SAME_BOX_SHARE, _RESTING_SECONDS, _COVERING_SECONDS, _PLACE_POINTS = 0.8, 1.2, 10.0, 21
# The motion at each end of a piece comes from this many points, over this many seconds.
_END_POINTS, _END_SECONDS = 6, 1.5
# Pieces whose boxes overlap this much while both last are of one machine.
SAME_PLACE_IOU = 0.4
# What is briefer and found less often, and has no name, is more often a flicker than a machine.
_SHORTEST_SECONDS, _LEAST_DETECTIONS = 0.7, 3
# So is what peeps in at the frame's edge, and stays within this share of its width and height.
_SLIVER_SHARE, _SHORTEST_SLIVER_SECONDS = 0.4, 1.2
_LONGEST_ENTRY_SECONDS, _ENTRY_POINTS = 2.0, 41
# A machine is not drawn through a longer gap if it is known to have gone.
_DRAWN_GAP_SECONDS = 0.7
IDLE_SECONDS = 30.0
"""Clips pause when nothing has moved for this long."""
CANDIDATES = 32
"""A piece may continue any of this many visits before it."""


@dataclass(frozen=True)
class Picture:
    """A JPEG that is kept of a visit."""

    quality: float
    box: list[float]
    """The machine's, within it."""
    digest: str


@dataclass(frozen=True, eq=False)
class Visit:
    path: Doubles
    """Rows of a time and a box, between which it moves in straight lines."""
    frame: Size
    machine: Machine
    """What it is. The id is that of its first track, and the box is of no account."""
    appearance: Appearance
    detections: int
    time_lapse: float = 1.0
    view_weight: float = 0.0
    """How well the big models have seen it."""
    after_cut: bool = False
    moved: bool = False
    motion_spans: list[Span] = field(default_factory=list)
    """When anything moved within its box."""
    vanished: bool = False
    """It ended at once, as at a cut."""
    vacated: bool = False
    """Its place was seen to be empty afterwards."""
    absences: list[Span] = field(default_factory=list)
    still: Picture | None = None
    crops: list[Picture] = field(default_factory=list)
    """Varied views to teach from."""
    judged_in: str | None = None
    """The part of a video, if an earlier release has settled the visits in it. It kept no paths."""

    @property
    def start(self) -> float:
        return float(self.path[0, 0])

    @property
    def end(self) -> float:
        return float(self.path[-1, 0])

    @property
    def is_flicker(self) -> bool:
        seconds, sides = self.end - self.start, self.path[:, 1:]
        reach = sides[:, 2:].max(axis=0) - sides[:, :2].min(axis=0)
        if (
            not self.judged_in
            and (reach < _SLIVER_SHARE * np.array(self.frame)).all()
            and cut_sides(sides, self.frame).any()
        ):
            return seconds < _SHORTEST_SLIVER_SECONDS
        brief = seconds < _SHORTEST_SECONDS and self.detections < _LEAST_DETECTIONS
        return brief and self.machine.brand is None

    def trimmed(self) -> "Visit":
        """To the time for which half of the machine is in the frame."""
        reach = min(_LONGEST_ENTRY_SECONDS / self.time_lapse, self.end - self.start)
        start = self._half_in_view(self.start, self.start + reach)
        end = self._half_in_view(self.end, self.end - reach)
        if end <= start or self.judged_in:
            return self
        inner = self.path[(self.path[:, 0] > start) & (self.path[:, 0] < end)]
        ends = [[time, *self.box_at(time)] for time in (start, end)]
        return replace(self, path=np.vstack([ends[0], inner, ends[1]]))

    @cached_property
    def arrival(self) -> Motion:
        backwards = self._samples(self.start + self._end_seconds, self.start) * [-1, 1, 1, 1, 1]
        return Motion.along(backwards, self.frame, self.time_lapse).reversed()

    @cached_property
    def departure(self) -> Motion:
        samples = self._samples(self.end - self._end_seconds, self.end)
        return Motion.along(samples, self.frame, self.time_lapse)

    @cached_property
    def first_place(self) -> Box | None:
        return self._place(self.start, min(self.start + _COVERING_SECONDS, self.end))

    @cached_property
    def last_place(self) -> Box | None:
        return self._place(self.end, max(self.end - _COVERING_SECONDS, self.start))

    @property
    def may_be_parked_unseen(self) -> bool:
        return not self.vacated and self.last_place is not None

    def box_at(self, time: float) -> Box:
        return boxes_along(self.path, [time]).ravel()

    def shifted(self, seconds: float) -> "Visit":
        return replace(
            self,
            path=self.path + np.array([seconds, 0, 0, 0, 0]),
            motion_spans=[(a + seconds, b + seconds) for a, b in self.motion_spans],
            absences=[(a + seconds, b + seconds) for a, b in self.absences],
        )

    def followed_by(self, later: "Visit") -> "Visit":
        surer = max(self, later, key=_standing)
        last = later if later.end >= self.end else self
        gone = (self.vanished or self.vacated) and later.start - self.end > _DRAWN_GAP_SECONDS
        apart = boxes.containment(self.path[0, 1:], last.path[-1, 1:]) < 0.3
        stills = filter(None, (self.still, later.still))
        crops = {crop.digest: crop for crop in (*self.crops, *later.crops)}.values()
        most_crops = max(len(self.crops), len(later.crops))
        return replace(
            last,
            path=np.concatenate([self.path, later.path[later.path[:, 0] > self.end]]),
            machine=replace(surer.machine, id=self.machine.id),
            appearance=surer.appearance,
            view_weight=surer.view_weight,
            after_cut=self.after_cut,
            detections=self.detections + later.detections,
            moved=self.moved or later.moved or apart,
            motion_spans=merged_spans(self.motion_spans + later.motion_spans, IDLE_SECONDS),
            absences=self.absences + ([(self.end, later.start)] if gone else []) + later.absences,
            still=max(stills, key=lambda still: still.quality, default=None),
            crops=sorted(crops, key=lambda crop: -crop.quality)[: most_crops + 2],
        )

    @property
    def _end_seconds(self) -> float:
        return min(_END_SECONDS / self.time_lapse, self.end - self.start)

    def _half_in_view(self, outer: float, inner: float) -> float:
        times = np.linspace(outer, inner, _ENTRY_POINTS)
        sides = boxes_along(self.path, times)
        areas = (sides[:, 2:] - sides[:, :2]).prod(axis=1)
        if not cut_sides(sides[0], self.frame).any() or areas[0] >= areas.max() / 2:
            return outer
        return round(float(times[np.argmax(areas >= areas.max() / 2)]), 3)

    def _place(self, outer: float, inner: float) -> Box | None:
        """Where it stood, near one of its ends. Its box may have shrunk since, behind a lorry."""
        times = np.linspace(inner, outer, _PLACE_POINTS)
        sides = boxes_along(self.path, times)
        resting = boxes_along(self.path, times + np.sign(inner - outer) * _RESTING_SECONDS)
        for index, (time, box) in enumerate(zip(times, sides, strict=True)):
            held = self.start <= time + np.sign(inner - outer) * _RESTING_SECONDS <= self.end
            if not held or boxes.iou(box, resting[index]) < _SAME_BOX_SHARE:
                continue
            within = (boxes.shared_area(box, x) / max(boxes.area(x), 1) for x in sides[index:])
            if min(within) >= _SAME_BOX_SHARE:
                return np.asarray(box)
        return None

    def _samples(self, first: float, last: float) -> Doubles:
        times = np.linspace(first, last, min(_END_POINTS, self.detections))
        return np.column_stack([times, boxes_along(self.path, times)])


def _standing(visit: Visit) -> tuple[bool, float, bool]:
    named = visit.machine.brand is not None
    return named and visit.machine.confidence > _SURE_CONFIDENCE, visit.view_weight, named


def boxes_along(path: Doubles, times: Sequence[float] | Doubles) -> Doubles:
    return np.column_stack([np.interp(times, path[:, 0], side) for side in path[:, 1:].T])


def seconds_together(first: Doubles, second: Doubles) -> float:
    """For how long two paths are in the same place."""
    start, end = max(first[0, 0], second[0, 0]), min(first[-1, 0], second[-1, 0])
    if end <= start:
        return 0.0
    times = np.linspace(start, end, 12)
    overlaps = map(boxes.iou, boxes_along(first, times), boxes_along(second, times))
    return float((end - start) * np.mean([overlap > SAME_PLACE_IOU for overlap in overlaps]))


def machines_at(time: float, visits: Iterable[Visit]) -> list[Machine]:
    """Largest first."""
    shown = [
        replace(visit.machine, box=boxes.pixel_box(visit.box_at(time), visit.frame), missed=False)
        for visit in visits
        if _holds((visit.start, visit.end), time)
        and not any(_holds(absence, time) for absence in visit.absences)
    ]
    return sorted(shown, key=lambda machine: -boxes.area(np.array(machine.box)))


def _holds(span: Span, time: float) -> bool:
    return span[0] <= time + 5e-4 < span[1]  # Stored times are rounded.


def merged_spans(spans: Iterable[Span], gap: float) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= gap:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def attach(piece: Visit, visits_io: list[Visit]) -> None:
    """Add a piece to the visit that it continues, or as a new one. That visit then comes last."""
    recent = range(max(0, len(visits_io) - CANDIDATES), len(visits_io))
    costs = ((join_cost(*_in_order(visits_io[index], piece)), index) for index in recent)
    cost, index = min(costs, default=(math.inf, 0))
    if cost <= MOST_JOIN_COST:
        earlier, later = _in_order(visits_io.pop(index), piece)
        piece = earlier.followed_by(later)
    visits_io.append(piece)


def settled(visits: Iterable[Visit]) -> list[Visit]:
    """As users see them, once they have been joined."""
    return [visit.trimmed() for visit in visits if not visit.is_flicker]


def joined(pieces: Iterable[Visit]) -> list[Visit]:
    visits: list[Visit] = []
    for piece in sorted(pieces, key=_beginning):
        attach(piece, visits)
    return sorted(visits, key=_beginning)


def _beginning(visit: Visit) -> list[float]:
    return [float(value) for value in visit.path[0]]


def _in_order(first: Visit, second: Visit) -> tuple[Visit, Visit]:
    return (first, second) if first.start <= second.start else (second, first)


def join_cost(earlier: Visit, later: Visit) -> float:
    """How far-fetched it is that `later` is the same machine, as a negative log chance."""
    if earlier.judged_in and earlier.judged_in == later.judged_in:
        return math.inf
    cost = _motion_cost(earlier, later) if earlier.frame == later.frame else math.inf
    if cost == math.inf:
        return cost
    makes = earlier.machine.make, later.machine.make
    if all(makes) and makes[0] != makes[1]:
        cost += _OTHER_MAKE_COST
    return cost - earlier.appearance.log_odds(later.appearance)


def _motion_cost(earlier: Visit, later: Visit) -> float:
    gap, time_lapse = later.start - earlier.end, max(earlier.time_lapse, later.time_lapse)
    if gap < -1e-3:
        common = min(earlier.end, later.end) - later.start
        return 0.0 if seconds_together(earlier.path, later.path) >= common / 2 else math.inf
    cost = math.inf
    if not earlier.vacated and earlier.last_place is not None and later.first_place is not None:
        surprise = Motion.starting(earlier.last_place, earlier.frame).surprise(later.first_place)
        cost = _GAP_COST * LONGEST_GAP_SECONDS + surprise
    if gap * time_lapse <= LONGEST_GAP_SECONDS:
        if earlier.vanished and later.after_cut:
            cost = min(cost, _CUT_COST + _GAP_COST * gap)
        expected = earlier.departure.predicted(max(gap, 0), time_lapse)
        each_second = _GAP_COST + _AWAY_COST * (1 - expected.share_in_view)
        cost = min(cost, expected.surprise_at(later.arrival) + each_second * gap * time_lapse)
    return cost

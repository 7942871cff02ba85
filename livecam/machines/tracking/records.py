"""The record of a track: where its machine went and when, and what it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from livecam.imaging import boxes
from livecam.imaging.boxes import Box
from livecam.imaging.images import Doubles, Size
from livecam.machines.machine import Machine
from livecam.machines.paint import Appearance
from livecam.machines.tracking.motion import Motion, cut_sides

Span = tuple[float, float]

LONGEST_GAP_SECONDS = 5.0
"""For a machine that moves. One that is parked may go unseen for any time."""
# A name this sure stands, even where the machine is seen better at another time.
_SURE_CONFIDENCE = 0.9
# A machine rests when its box keeps this share of its place for this long. What passes in front
# of it may take the last figure to cover it.
_SAME_BOX_SHARE, _RESTING_SECONDS, _COVERING_SECONDS, _PLACE_POINTS = 0.8, 1.2, 10.0, 21
# The motion at each end of a track comes from this many points, over this many seconds.
_END_POINTS, _END_SECONDS = 6, 1.5
# Tracks whose boxes overlap this much while both last are of one machine.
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


@dataclass(frozen=True)
class Picture:
    """A JPEG that is kept of a track."""

    quality: float
    box: list[float]
    """The machine's, within it."""
    digest: str


@dataclass(frozen=True, eq=False)
class TrackRecord:
    path: Doubles
    """Rows of a time and a box, between which it moves in straight lines."""
    frame: Size
    machine: Machine
    """What it is. Of joined tracks, the id is the first's, and the box is of no account."""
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
    """The part of a video, if an earlier release has settled the tracks in it. It kept no paths."""

    @property
    def start(self) -> float:
        return float(self.path[0, 0])

    @property
    def end(self) -> float:
        return float(self.path[-1, 0])

    @property
    def is_flicker(self) -> bool:
        seconds = self.end - self.start
        sides = self.path[:, 1:]
        reach = sides[:, 2:].max(axis=0) - sides[:, :2].min(axis=0)
        is_small = (reach < _SLIVER_SHARE * np.array(self.frame)).all()
        if is_small and cut_sides(sides, self.frame).any() and not self.judged_in:
            return seconds < _SHORTEST_SLIVER_SECONDS
        brief = seconds < _SHORTEST_SECONDS and self.detections < _LEAST_DETECTIONS
        return brief and self.machine.brand is None

    def trimmed(self) -> "TrackRecord":
        """To the time for which half of the machine is in the frame."""
        reach = min(_LONGEST_ENTRY_SECONDS / self.time_lapse, self.end - self.start)
        start = self._half_in_view(self.start, self.start + reach)
        end = self._half_in_view(self.end, self.end - reach)
        return self if end <= start or self.judged_in else self.between(start, end)

    def between(self, start: float, end: float) -> "TrackRecord":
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

    def shifted(self, seconds: float) -> "TrackRecord":
        return replace(
            self,
            path=self.path + np.array([seconds, 0, 0, 0, 0]),
            motion_spans=[(a + seconds, b + seconds) for a, b in self.motion_spans],
            absences=[(a + seconds, b + seconds) for a, b in self.absences],
        )

    def followed_by(self, later: "TrackRecord") -> "TrackRecord":
        surer = max(self, later, key=_name_rank)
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


def _name_rank(track: TrackRecord) -> tuple[bool, float, bool]:
    named = track.machine.brand is not None
    return named and track.machine.confidence > _SURE_CONFIDENCE, track.view_weight, named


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


def machines_at(time: float, tracks: Iterable[TrackRecord]) -> list[Machine]:
    """Largest first."""
    shown = [
        replace(track.machine, box=boxes.pixel_box(track.box_at(time), track.frame), missed=False)
        for track in tracks
        if _holds((track.start, track.end), time)
        and not any(_holds(absence, time) for absence in track.absences)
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


def settled(tracks: Iterable[TrackRecord]) -> list[TrackRecord]:
    """As users see them, once they have been joined."""
    return [track.trimmed() for track in tracks if not track.is_flicker]

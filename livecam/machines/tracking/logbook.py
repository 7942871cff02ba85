"""From the machines of each frame to visits. Scans, recordings and the look-ahead all keep one."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from livecam import boxes, change, flow
from livecam.boxes import Box
from livecam.frame import Frame
from livecam.images import Size, size_of
from livecam.machines.machine import Machine
from livecam.machines.tracking import visit as visits
from livecam.machines.tracking.path import PathBuilder
from livecam.machines.tracking.visit import Span, Visit
from livecam.sources.outages import OutageWatch

_GLANCE_SECONDS = 0.3
# A box stirs when this part of it changes, and has moved when it so little overlaps its place.
_STIRRED_SHARE, _MOVED_IOU = 0.08, 0.55
_PART_SHARE, _SAME_SIDE = 0.9, 0.04
# With this part of the scene changed, the camera may have moved.
_PAN_SHARE = 0.1
# A place is empty when it has this share of its light, and correlates less with the machine.
_LIT_SHARE, _SAME_PICTURE_CORRELATION = 0.6, 0.5
_COVERED_LEVELS, _COVERED_SHARE = 30, 0.25
_RESTING_SECONDS = 1.0


class Logbook:
    """Each frame stands for the time until the next, unless an outage lies between them."""

    def __init__(self, illustrated: Callable[[Visit], Visit] = lambda piece: piece) -> None:
        """`illustrated` adds pictures to the piece of a track."""
        self.visits: list[Visit] = []
        """Those whose tracks have ended, the latest last."""
        self.outages: list[Span] = []
        self.stirred = -math.inf
        """When anything last moved within the box of a machine that is in view."""
        self._illustrated = illustrated
        self._open: dict[int, _Piece] = {}
        self._places: dict[int, flow.Glimpse] = {}
        """For visits that ended at rest, by their id: the scene while they stood in it."""
        self._watch, self._began, self._outages = change.ChangeWatch(), math.inf, OutageWatch()
        self._changed_at: np.ndarray = np.empty((0, 0))
        self._glance: tuple[flow.Glimpse, float] | None = None

    def add(self, frame: Frame, machines: list[Machine]) -> None:
        self._began = min(self._began, frame.time)
        if outage := self._outages.before(frame):
            self.close(outage[0])
            self.outages.append(outage)
        if self._glance is None or abs(frame.time - self._glance[1]) >= _GLANCE_SECONDS:
            self._note_changes(frame)
        assert self._glance is not None
        for piece in self._open.values():
            piece.stand_still(frame.still_for)
        for id in sorted(self._open.keys() - {machine.id for machine in machines}):
            self._end(id, frame.time, vanished=True)
        self.stirred = self._began if machines else -math.inf
        for machine in machines:
            stirred = self._last_change(np.array(machine.box, float), frame)
            if machine.id not in self._open:
                self._open[machine.id] = _Piece(frame, machine)
            self._open[machine.id].add(frame.time, machine, stirred, self._glance[0])
            self.stirred = max(self.stirred, stirred)

    def close(self, time: float) -> None:
        """The picture ends here."""
        self._note_empty_places(time)
        for id in sorted(self._open):
            self._end(id, time, vanished=False)

    def so_far(self) -> list[Visit]:
        """The visits, with those under way."""
        found = list(self.visits)
        for piece in self._open.values():
            visits.attach(self._illustrated(piece.as_visit()), found)
        return found

    def forget_before(self, time: float) -> None:
        for piece in self._open.values():
            piece.path.forget_before(time)
        while len(self.visits) > visits.CANDIDATES and self.visits[0].end < time:
            del self.visits[0]

    def _end(self, id: int, time: float, vanished: bool) -> None:
        piece = self._open.pop(id)
        piece.hold_until(time)
        ended = replace(piece.as_visit(), vanished=vanished and not piece.missed)
        visits.attach(self._illustrated(ended), self.visits)
        if self.visits[-1].may_be_parked_unseen:
            self._places[self.visits[-1].machine.id] = piece.scene

    def _note_changes(self, frame: Frame) -> None:
        self._note_empty_places(frame.time)
        glimpse = flow.Glimpse.of(frame.image)
        before, self._glance = self._glance, (glimpse, frame.time)
        cells = self._watch.update(glimpse.grey)
        if before is None or before[0].size != glimpse.size:
            self._changed_at, self._places = np.full(cells.shape, -math.inf), {}
            return
        self._changed_at[cells] = frame.time
        hidden = [np.array(piece.machine.box, float) for piece in self._open.values()]
        if cells.mean() > _PAN_SHARE + sum(map(boxes.area, hidden)) / frame.image.size:
            for piece in self._open.values():
                piece.anchor = flow.with_the_scenery(piece.anchor, before[0], glimpse, hidden)

    def _note_empty_places(self, time: float) -> None:
        """In the dark, or while a lorry passes, a machine that is not found may still be there."""
        if not (self._places and self._glance):
            return
        at_rest, watched = self._changed_at.max(), {}
        for index in range(max(0, len(self.visits) - visits.CANDIDATES), len(self.visits)):
            visit = self.visits[index]
            scene = self._places.get(visit.machine.id)
            if scene and visit.last_place is not None:
                long_enough = time - max(at_rest, visit.end) >= visits.LONGEST_GAP_SECONDS
                if long_enough and _is_empty(visit.last_place, scene, self._glance[0]):
                    self.visits[index] = replace(visit, vacated=True)
                else:
                    watched[visit.machine.id] = scene
        self._places = watched

    def _last_change(self, box: Box, frame: Frame) -> float:
        scale = np.tile(np.divide(self._changed_at.shape[::-1], size_of(frame.image)), 2)
        left, top, right, bottom = boxes.pixel_box(box * scale, self._changed_at.shape[::-1])
        times = np.sort(self._changed_at[top:bottom, left:right], axis=None)
        return float(times[int((1 - _STIRRED_SHARE) * len(times))])


def _is_part(first: Box, second: Box) -> bool:
    """One lies within the other, and two of their sides are in the same place."""
    reach = _SAME_SIDE * max(boxes.extent(first).max(), boxes.extent(second).max())
    same_sides = np.count_nonzero(np.abs(first - second) < reach)
    return bool(same_sides >= 2 and boxes.containment(first, second) > _PART_SHARE)


def _is_empty(box: Box, taken: flow.Glimpse, now: flow.Glimpse) -> bool:
    before, after = (cv2.cvtColor(one.thumbnail(box), cv2.COLOR_BGR2GRAY) for one in (taken, now))
    correlation = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0]
    lit = now.grey.mean() > max(_LIT_SHARE * taken.grey.mean(), change.DARK_LEVEL)
    # What covers a machine covers its surroundings too.
    differs = (cv2.absdiff(taken.grey, now.grey) > _COVERED_LEVELS).view(np.uint8)
    inner, outer = (boxes.cropped(differs, boxes.grown(box, x) * now.scale) for x in (0.1, 0.4))
    covered = outer.sum() - inner.sum() > _COVERED_SHARE * (outer.size - inner.size)
    return bool(lit and not covered and correlation < _SAME_PICTURE_CORRELATION)


class _Piece:
    """One track, as it grows."""

    def __init__(self, frame: Frame, machine: Machine) -> None:
        assert machine.track is not None
        self.machine, self.anchor = machine, np.array(machine.box, float)
        self.path = PathBuilder(*(machine.track.first_found or (frame.time, self.anchor)))
        self.missed = False
        self._frame: Size = size_of(frame.image)
        self._start = self._anchored = self._time = frame.time
        self._moved = False
        self._motion_spans: list[Span] = []

    def add(self, time: float, machine: Machine, stirred: float, scene: flow.Glimpse) -> None:
        """A track that lingers unfound adds no time, unless it is found again."""
        if machine.missed and time > self._start:
            self.hold_until(time)
            self.missed = True
            return
        self.machine, self.missed, self._time = machine, False, time
        if stirred < time - _RESTING_SECONDS or self._anchored >= time - _RESTING_SECONDS:
            self.scene = scene
        box = np.array(machine.box, float)
        self.path.add(time, box)
        if stirred >= self._start:
            latest = [*self._motion_spans[-1:], (stirred, stirred)]
            self._motion_spans[-1:] = visits.merged_spans(latest, visits.IDLE_SECONDS)
        if boxes.iou(self.anchor, box) < _MOVED_IOU:
            # A box also changes by itself, and when its machine is covered or uncovered.
            is_part = _is_part(self.anchor, box)
            self._moved |= stirred >= self._anchored and not is_part
            if not is_part or boxes.area(box) > boxes.area(self.anchor):
                self.anchor, self._anchored = box, time

    def stand_still(self, seconds: float) -> None:
        if seconds and not self.missed:
            self._time += seconds
            self.path.add(self._time, self.path.last[1:])

    def hold_until(self, time: float) -> None:
        """The last frame that showed it lasts until then, and it goes on as it went."""
        if not self.missed:
            ahead = self.as_visit().departure.velocity * min(time - self._time, 1.0)
            self.path.add(time, self.path.last[1:] + np.tile(ahead, 2))

    def as_visit(self) -> Visit:
        track = self.machine.track
        assert track is not None
        return Visit(
            self.path.points(),
            self._frame,
            self.machine,
            track.appearance,
            track.detections,
            track.time_lapse,
            track.view_weight,
            track.after_cut,
            self._moved,
            list(self._motion_spans),
        )

"""From the machines of each frame to track records."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from livecam.frame import Frame
from livecam.imaging import boxes, change, flow
from livecam.imaging.boxes import Box
from livecam.imaging.images import Doubles, Size, grey_of, size_of
from livecam.machines.machine import Machine
from livecam.machines.tracking import joining, records
from livecam.machines.tracking.records import Span, TrackRecord, boxes_along
from livecam.sources.source import OutageDetector

_COMPARE_SECONDS = 0.3
# A box shows motion when this part of it changes, and has moved when it so little overlaps its
# first place.
_MOTION_SHARE = 0.08
_MOVED_IOU = 0.55
# With this part of the scene changed, the camera may have moved.
_PAN_SHARE = 0.1
# A picture that is darker than this on average may hide a machine.
_DARK_LEVEL = 45
_RESTING_SECONDS = 1.0
PATH_ERROR_SHARE = 0.02
"""Of the box's size."""
_PARKED_ERROR_SHARE = 0.15
_MOST_PENDING_POINTS = 32


class TrackRecorder:
    """Each frame stands for the time until the next, unless an outage lies between them."""

    def __init__(
        self, illustrated: Callable[[TrackRecord], TrackRecord] = lambda track: track
    ) -> None:
        """`illustrated` adds pictures to a track's record."""
        self.tracks: list[TrackRecord] = []
        """Those that have ended, the latest last."""
        self.outages: list[Span] = []
        self.last_motion: dict[int, float] = {}
        """For each machine in view, when anything last moved within its box."""
        self._illustrated = illustrated
        self._open: dict[int, _OpenTrack] = {}
        self._places: dict[int, flow.SmallFrame] = {}
        """For tracks that ended at rest, by their id: the scene while they stood in it."""
        self._changes = change.ChangeDetector()
        self._began = math.inf
        self._outages = OutageDetector()
        self._changed_at: np.ndarray = np.empty((0, 0))
        self._compared: tuple[flow.SmallFrame, float] | None = None

    def add(self, frame: Frame, machines: list[Machine]) -> None:
        self._began = min(self._began, frame.time)
        if outage := self._outages.before(frame):
            self.close(outage[0])
            self.outages.append(outage)
        if self._compared is None or abs(frame.time - self._compared[1]) >= _COMPARE_SECONDS:
            self._note_changes(frame)
        assert self._compared is not None
        for track in self._open.values():
            track.stand_still(frame.still_for)
        for id in sorted(self._open.keys() - {machine.id for machine in machines}):
            self._end(id, frame.time, vanished=True)
        self.last_motion = {}
        for machine in machines:
            last_motion = self._last_change(np.array(machine.box, float), frame)
            if machine.id not in self._open:
                self._open[machine.id] = _OpenTrack(frame, machine)
            self._open[machine.id].add(frame.time, machine, last_motion, self._compared[0])
            self.last_motion[machine.id] = max(self._began, last_motion)

    def close(self, time: float) -> None:
        """The picture ends here."""
        self._note_empty_places(time)
        for id in sorted(self._open):
            self._end(id, time, vanished=False)

    def so_far(self) -> list[TrackRecord]:
        """The tracks, with those under way."""
        found = list(self.tracks)
        for track in self._open.values():
            joining.attach(self._illustrated(track.as_record()), found)
        return found

    def record_of(self, id: int) -> TrackRecord | None:
        """Of a machine that is in view, joined to the track that it continues."""
        if id not in self._open:
            return None
        found = self.tracks[-joining.JOINABLE_TRACKS :]
        joining.attach(self._open[id].as_record(), found)
        return found[-1]

    def forget_before(self, time: float) -> None:
        for track in self._open.values():
            track.path.forget_before(time)
        while len(self.tracks) > joining.JOINABLE_TRACKS and self.tracks[0].end < time:
            del self.tracks[0]

    def _end(self, id: int, time: float, vanished: bool) -> None:
        track = self._open.pop(id)
        track.hold_until(time)
        ended = replace(track.as_record(), vanished=vanished and not track.missed)
        joining.attach(self._illustrated(ended), self.tracks)
        if self.tracks[-1].may_be_parked_unseen:
            self._places[self.tracks[-1].machine.id] = track.scene

    def _note_changes(self, frame: Frame) -> None:
        self._note_empty_places(frame.time)
        small = flow.SmallFrame.of(frame.image)
        before = self._compared
        self._compared = (small, frame.time)
        cells = self._changes.update(small.grey)
        if before is None or before[0].size != small.size:
            self._changed_at = np.full(cells.shape, -math.inf)
            self._places = {}
            return
        self._changed_at[cells] = frame.time
        hidden = [np.array(track.machine.box, float) for track in self._open.values()]
        if cells.mean() > _PAN_SHARE + sum(map(boxes.area, hidden)) / frame.image.size:
            for track in self._open.values():
                track.anchor = flow.with_the_scenery(track.anchor, before[0], small, hidden)

    def _note_empty_places(self, time: float) -> None:
        """In the dark, or while a lorry passes, a machine that is not found may still be there."""
        if not (self._places and self._compared):
            return
        at_rest = self._changed_at.max()
        watched = {}
        for index in range(max(0, len(self.tracks) - joining.JOINABLE_TRACKS), len(self.tracks)):
            track = self.tracks[index]
            scene = self._places.get(track.machine.id)
            if scene and track.last_place is not None:
                long_enough = time - max(at_rest, track.end) >= records.LONGEST_GAP_SECONDS
                if long_enough and _is_empty(track.last_place, scene, self._compared[0]):
                    self.tracks[index] = replace(track, vacated=True)
                else:
                    watched[track.machine.id] = scene
        self._places = watched

    def _last_change(self, box: Box, frame: Frame) -> float:
        scale = np.tile(np.divide(self._changed_at.shape[::-1], size_of(frame.image)), 2)
        left, top, right, bottom = boxes.pixel_box(box * scale, self._changed_at.shape[::-1])
        times = np.sort(self._changed_at[top:bottom, left:right], axis=None)
        return float(times[int((1 - _MOTION_SHARE) * len(times))])


def _is_part(first: Box, second: Box) -> bool:
    """One lies within the other, and two of their sides are in the same place."""
    longest = max(boxes.extent(first).max(), boxes.extent(second).max())
    same_sides = np.count_nonzero(np.abs(first - second) < 0.04 * longest)
    return bool(same_sides >= 2 and boxes.containment(first, second) > 0.9)


def _is_empty(box: Box, taken: flow.SmallFrame, now: flow.SmallFrame) -> bool:
    """The place is lit, uncovered, and no longer looks as it did with the machine in it."""
    before, after = (grey_of(one.thumbnail(box)) for one in (taken, now))
    looks_the_same = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0] >= 0.5
    is_lit = now.grey.mean() > max(0.6 * taken.grey.mean(), _DARK_LEVEL)
    # What covers a machine covers its surroundings too.
    differs = (cv2.absdiff(taken.grey, now.grey) > 30).view(np.uint8)
    inner, outer = (boxes.cropped(differs, boxes.grown(box, x) * now.scale) for x in (0.1, 0.4))
    is_covered = outer.sum() - inner.sum() > (outer.size - inner.size) / 4
    return bool(is_lit and not is_covered and not looks_the_same)


class _OpenTrack:
    """One track, as it grows."""

    def __init__(self, frame: Frame, machine: Machine) -> None:
        assert machine.track is not None
        self.machine = machine
        self.anchor = np.array(machine.box, float)
        self.path = PathBuilder(*(machine.track.first_found or (frame.time, self.anchor)))
        self.missed = False
        self._frame: Size = size_of(frame.image)
        self._start = self._anchored = self._time = frame.time
        self._moved = False
        self._motion_spans: list[Span] = []

    def add(
        self, time: float, machine: Machine, last_motion: float, scene: flow.SmallFrame
    ) -> None:
        """A track that lingers unfound adds no time, unless it is found again."""
        if machine.missed and time > self._start:
            self.hold_until(time)
            self.missed = True
            return
        self.machine = machine
        self.missed = False
        self._time = time
        if last_motion < time - _RESTING_SECONDS or self._anchored >= time - _RESTING_SECONDS:
            self.scene = scene
        box = np.array(machine.box, float)
        # The jitter of a parked machine's box would otherwise make its path grow for ever.
        is_parked = max(last_motion, self._start) < time - records.IDLE_SECONDS
        self.path.error_share = _PARKED_ERROR_SHARE if is_parked else PATH_ERROR_SHARE
        self.path.add(time, box)
        if last_motion >= self._start:
            latest = [*self._motion_spans[-1:], (last_motion, last_motion)]
            self._motion_spans[-1:] = records.merged_spans(latest, records.IDLE_SECONDS)
        if boxes.iou(self.anchor, box) < _MOVED_IOU:
            # A box also changes by itself, and when its machine is covered or uncovered.
            is_part = _is_part(self.anchor, box)
            self._moved |= last_motion >= self._anchored and not is_part
            if not is_part or boxes.area(box) > boxes.area(self.anchor):
                self.anchor = box
                self._anchored = time

    def stand_still(self, seconds: float) -> None:
        if seconds and not self.missed:
            self._time += seconds
            self.path.add(self._time, self.path.last[1:])

    def hold_until(self, time: float) -> None:
        """The last frame that showed it lasts until then, and it goes on as it went."""
        if not self.missed:
            ahead = self.as_record().departure.velocity * min(time - self._time, 1.0)
            self.path.add(time, self.path.last[1:] + np.tile(ahead, 2))

    def as_record(self) -> TrackRecord:
        facts = self.machine.track
        assert facts is not None
        return TrackRecord(
            self.path.points(),
            self._frame,
            self.machine,
            facts.appearance,
            facts.detections,
            facts.time_lapse,
            facts.view_weight,
            facts.after_cut,
            self._moved,
            list(self._motion_spans),
        )


class PathBuilder:
    """A box's way through time, kept as few points as draw it well."""

    def __init__(self, time: float, box: Box) -> None:
        self.error_share = PATH_ERROR_SHARE
        self._kept = [np.array([time, *box])]
        self._pending: list[Doubles] = []
        """Since the last kept point. A straight line from there explains them all."""

    @property
    def last(self) -> Doubles:
        return (self._pending or self._kept)[-1]

    def add(self, time: float, box: Box) -> None:
        if time <= self.last[0]:
            return
        point = np.array([time, *box])
        if self._pending:
            between = np.array(self._pending)
            line = boxes_along(np.array([self._kept[-1], point]), between[:, 0])
            if np.abs(line - between[:, 1:]).max() > self.error_share * boxes.extent(box).max():
                self._kept.append(self._pending[-1])
                self._pending = []
        if len(self._pending) > _MOST_PENDING_POINTS:
            del self._pending[::2]
        self._pending.append(point)

    def forget_before(self, time: float) -> None:
        """All but the first point, which is when it began."""
        while len(self._kept) > 2 and self._kept[2][0] < time:
            del self._kept[1]

    def points(self) -> Doubles:
        return np.array(self._kept + self._pending[-1:])

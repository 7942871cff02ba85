"""From the machines of each frame to visits. `scan` and `--record-sightings` both keep one."""

import hashlib
import math
from collections import defaultdict, deque

import numpy as np

from livecam import boxes, flow
from livecam.archive import visits
from livecam.archive.visits import Span, Still, Visit
from livecam.boxes import Box
from livecam.change import ChangeWatch
from livecam.frame import Frame
from livecam.images import Image, size_of
from livecam.machines.machine import Machine
from livecam.overlay.views import render_box
from livecam.sinks.pictures import jpeg_bytes

_GLANCE_SECONDS = 0.3
# A box stirs when this part of it changes, and has moved when it so little overlaps its place.
_STIRRED_SHARE, _MOVED_IOU = 0.08, 0.55
# With this part of the scene changed, the camera may have moved.
_PAN_SHARE = 0.1
# A frame that stands for minutes of a parked machine is still only one view of it.
_MOST_WEIGHT = 1.0
_VELOCITY_SECONDS = 1.0
# On average a machine has been gone for this long when a look first misses it.
_MISS_DELAY = 0.2


class Logbook:
    """Each frame stands for the time until the next, so frames may be left out."""

    def __init__(self) -> None:
        self.visits: list[Visit] = []
        """Those whose tracks have ended, the latest last."""
        self.stills: dict[str, bytes] = {}
        self.stirred = -math.inf
        """When anything last moved within the box of a machine that is in view."""
        self._open: dict[int, _Piece] = {}
        self._watch, self._began = ChangeWatch(), math.inf
        self._changed_at: np.ndarray = np.empty((0, 0))
        self._glance: tuple[flow.Glimpse, float] | None = None

    def add(self, frame: Frame, machines: list[Machine]) -> None:
        self._began = min(self._began, frame.time)
        if self._glance is None or abs(frame.time - self._glance[1]) >= _GLANCE_SECONDS:
            self._note_changes(frame)
        self.close(frame.time, keep={machine.id for machine in machines})
        self.stirred = self._began if machines else -math.inf
        for machine in machines:
            stirred = self._last_change(np.array(machine.box, float), frame)
            if machine.id not in self._open:
                self._open[machine.id] = _Piece(frame, machine, max(stirred, self._began))
            self._open[machine.id].add(frame, machine, stirred)
            self.stirred = max(self.stirred, stirred)

    def close(self, time: float, keep: set[int] | None = None) -> None:
        """End the tracks, except those in `keep`."""
        for id in sorted(self._open.keys() - (keep or set())):
            self._open[id].hold_until(time)
            self._attach(self._open.pop(id), self.visits)
            self.forget_stills()

    def so_far(self) -> list[Visit]:
        """The visits, with those under way."""
        found = list(self.visits)
        for piece in self._open.values():
            self._attach(piece, found)
        return found

    def forget_stills(self) -> None:
        self.stills = {v.still.digest: self.stills[v.still.digest] for v in self.visits}

    def _attach(self, piece: "_Piece", visits_io: list[Visit]) -> None:
        jpeg = piece.jpeg()
        digest = hashlib.sha256(jpeg).hexdigest()[:16]
        self.stills[digest] = jpeg
        visits.attach(piece.as_visit(digest), visits_io)

    def _note_changes(self, frame: Frame) -> None:
        glimpse = flow.Glimpse.of(frame.image)
        before, self._glance = self._glance, (glimpse, frame.time)
        cells = self._watch.update(glimpse.grey)
        if before is None or before[0].size != glimpse.size:
            self._changed_at = np.full(cells.shape, -math.inf)
            return
        self._changed_at[cells] = frame.time
        hidden = [np.array(piece.machine.box, float) for piece in self._open.values()]
        if cells.mean() > _PAN_SHARE + sum(map(boxes.area, hidden)) / frame.image.size:
            for piece in self._open.values():
                piece.anchor = flow.with_the_scenery(piece.anchor, before[0], glimpse, hidden)

    def _last_change(self, box: Box, frame: Frame) -> float:
        scale = np.tile(np.divide(self._changed_at.shape[::-1], size_of(frame.image)), 2)
        left, top, right, bottom = boxes.pixel_box(box * scale, self._changed_at.shape[::-1])
        times = np.sort(self._changed_at[top:bottom, left:right], axis=None)
        return float(times[int((1 - _STIRRED_SHARE) * len(times))])


class _Piece:
    """One track, as it grows."""

    def __init__(self, frame: Frame, machine: Machine, quiet_since: float) -> None:
        self.machine, self.anchor = machine, np.array(machine.box, float)
        self._start = self._end = self._anchored = frame.time
        self._first_box, self._quiet_since = list(machine.box), quiet_since
        self._moved = self._missed = False
        self._stirs: list[Span] = []
        self._path: deque[tuple[float, Box]] = deque()
        self._tallies: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._titles: dict[str, str] = {}
        self._best: tuple[float, Frame, Machine] = (0.0, frame, machine)
        self._jpeg: bytes | None = None

    def add(self, frame: Frame, machine: Machine, stirred: float) -> None:
        self._missed &= machine.missed
        self.hold_until(frame.time)
        if machine.missed and self._path:
            self._end = self._end if self._missed else max(self._start, self._end - _MISS_DELAY)
            self._missed = True
            return
        self.machine, box = machine, np.array(machine.box, float)
        self._path.append((frame.time, boxes.centre(box)))
        while len(self._path) > 2 and self._path[0][0] < frame.time - _VELOCITY_SECONDS:
            self._path.popleft()
        if self._path[0][0] == self._start:
            self._first_velocity = self._velocity()
        if stirred >= self._start:
            self._stirs[-1:] = visits.merged_spans([*self._stirs[-1:], (stirred,) * 2], visits.IDLE)
        if boxes.iou(self.anchor, box) < _MOVED_IOU:  # Or else only its box has changed.
            self._moved |= stirred >= self._anchored
            self.anchor, self._anchored = box, frame.time
        if (merit := _merit(machine, frame.image)) > 1.05 * self._best[0]:
            self._best, self._jpeg = (merit, frame, machine), None

    def hold_until(self, time: float) -> None:
        """A track that lingers unfound adds no time, unless it is found again."""
        if self._missed:
            return
        machine, tallies = self.machine, self._tallies
        seconds, self._end = min(max(time - self._end, 0), _MOST_WEIGHT), max(time, self._end)
        tallies["kinds"][machine.kind] += seconds
        for candidate in machine.candidates:
            tallies["candidates"][candidate.brand] += seconds * candidate.confidence
        if machine.brand:
            tallies["named"][machine.brand] += seconds
            tallies["named_confidence"][machine.brand] += seconds * machine.confidence
            self._titles[machine.brand] = machine.label

    def jpeg(self) -> bytes:
        if self._jpeg is None:
            _, frame, machine = self._best
            self._jpeg = jpeg_bytes(render_box(frame.image, machine.box))
        return self._jpeg

    def as_visit(self, digest: str) -> Visit:
        merit, frame, machine = self._best
        return Visit(
            self._start,
            self._end,
            self._first_box,
            list(self.machine.box),
            self._first_velocity,
            self._velocity(),
            self._moved,
            list(self._stirs),
            self._quiet_since,
            **{name: dict(self._tallies[name]) for name in visits.TALLIES},
            titles=dict(self._titles),
            still=Still(merit, frame.time, list(machine.box), machine.paint, digest),
        )

    def _velocity(self) -> list[float]:
        (then, there), (now, here) = self._path[0], self._path[-1]
        return [float(step) for step in (here - there) / max(now - then, _GLANCE_SECONDS)]


def _merit(machine: Machine, image: Image) -> float:
    """Large, whole, and surely named."""
    box, size = np.array(machine.box, float), size_of(image)
    margin = boxes.grown(box, 0.1)
    whole = np.array_equal(margin, boxes.clipped(margin, size))
    share = boxes.area(box) / (size[0] * size[1])
    return float(share**0.5 * (1 if whole else 0.5) * (0.5 + machine.confidence))

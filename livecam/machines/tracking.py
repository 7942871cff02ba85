"""Machines in video: a look a few times a second, and tracks in between."""

from itertools import count

from livecam import boxes, flow
from livecam.frame import Frame
from livecam.images import size_of
from livecam.machines.detector import Detector, as_machine
from livecam.machines.looking import Finding, Known, Occasion, look
from livecam.machines.machine import Machine
from livecam.machines.tracks import Track
from livecam.options import LOOK_INTERVAL
from livecam.threads import Sideline

# A machine that has been examined this often needs it only now and then.
SETTLED_LOOKS, SETTLED_TURNS = 6, 2.75


class Tracker:
    """On files, looks follow the timestamps, so a second run gives the same answers.

    Live, they run on their own thread, and no frame waits for one.
    """

    def __init__(
        self, detector: Detector, live: bool = False, interval: float = LOOK_INTERVAL
    ) -> None:
        self._detector, self._interval = detector, interval
        self._sideline = Sideline[list[Finding]]("look", background=live)
        self._stale = False
        self._tracks: list[Track] = []
        self._ids, self._looks = count(1), count()
        self._cuts = flow.Jolts(flow.CUT_CHANGE)
        self._before: tuple[flow.Glimpse, float] | None = None
        self._looked = float("-inf")
        self._in_scene = count()
        self._at_look: flow.Glimpse | None = None

    def update(self, frame: Frame) -> list[Machine]:
        self._follow(frame)
        self._collect()
        if not self._sideline.busy and frame.time - self._looked >= self._interval - 1e-3:
            self._start_look(frame)
            self._collect()
        self._tracks = [
            track for track in self._tracks if not track.is_lost(frame.time, self._interval)
        ]
        shown = sorted((t for t in self._tracks if t.shown), key=lambda t: -boxes.area(t.box))
        for track in shown:
            track.id = track.id or next(self._ids)
        size = size_of(frame.image)
        return [as_machine(t.id, t.verdict, t.box, t.swatches, size, t.misses > 0) for t in shown]

    def close(self) -> None:
        self._sideline.close()

    def _collect(self) -> None:
        if (findings := self._sideline.take()) is not None and not self._stale:
            self._absorb(findings)

    def _follow(self, frame: Frame) -> None:
        glimpse = flow.Glimpse.of(frame.image)
        (before, then), self._before = self._before or (glimpse, frame.time), (glimpse, frame.time)
        cut = self._cuts.between(before.thumbnail(), glimpse.thumbnail())
        if cut or frame.jumped or before.size != glimpse.size:
            self._tracks, self._stale, self._in_scene = [], True, count()
            self._looked = float("-inf") if frame.jumped else self._looked
        self._tracks = [t for t in self._tracks if t.follow(before, glimpse, frame.time - then)]

    def _start_look(self, frame: Frame) -> None:
        self._looked, self._stale, known = frame.time, False, []
        for track in sorted(self._tracks, key=lambda track: track.examined):
            track.at_look = track.target
            settled = track.looks >= (SETTLED_LOOKS if track.shown else 3)
            due = not settled or frame.time - track.examined >= SETTLED_TURNS * self._interval
            known.append(Known(track, track.target, due))
        assert self._before is not None
        glimpses, self._at_look = (
            (self._at_look or self._before[0], self._before[0]),
            self._before[0],
        )
        when = Occasion(next(self._looks), next(self._in_scene), glimpses)
        self._sideline.start(look, self._detector, frame.image, known, when)

    def _absorb(self, findings: list[Finding]) -> None:
        for track in self._tracks:
            track.misses += 1
        for finding in findings:
            if finding.track is not None:
                finding.track.found_at(finding.spot.box, self._looked)
                if finding.observation:
                    finding.track.add(finding.observation, self._looked)
            elif finding.observation:
                self._tracks.append(Track(finding.observation, self._looked, self._detector.namer))
        self._drop_doubles()

    def _drop_doubles(self) -> None:
        """Of two tracks that lie on one machine, the better known stays."""
        kept: list[Track] = []
        for track in sorted(self._tracks, key=lambda t: (not t.shown, t.misses > 1, -t.looks)):
            limit = 0.6 if track.misses or track.looks < SETTLED_LOOKS else 0.85
            rivals = (other for other in kept if other.shown)
            if not any(boxes.containment(track.target, other.target) > limit for other in rivals):
                kept.append(track)
        self._tracks = kept

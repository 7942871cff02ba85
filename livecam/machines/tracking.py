"""Machines in video: a look a few times a second, and tracks in between."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

from livecam.frame import Frame
from livecam.images import Image, size_of
from livecam.machines import boxes, flow, locating
from livecam.machines.boxes import Box
from livecam.machines.detector import Detector, Sighting, as_machine, is_large_enough
from livecam.machines.locating import Spot
from livecam.machines.machine import Machine
from livecam.machines.tracks import Track

LOOK_INTERVAL = 0.2
# A machine that has been examined this often needs it only now and then.
SETTLED_LOOKS, SETTLED_INTERVAL = 6, 0.55
EXAMINED_PER_LOOK = 3
# A new spot needs this score to be examined; a known one is kept on any.
NEW_SCORE = 0.3
# A machine with less of the frame's area is looked for in a close-up around it.
_SMALL = 0.012
_CLOSE_UP = 5


@dataclass(frozen=True)
class _Known:
    """What a look may know of a track. It runs on another thread, so it changes nothing."""

    track: Track
    box: Box
    due: bool


@dataclass(frozen=True)
class _Finding:
    track: Track | None
    spot: Spot
    sighting: Sighting | None


class Tracker:
    """On files, looks follow the timestamps, so a second run gives the same answers.

    Live, they run on their own thread, and no frame waits for one.
    """

    def __init__(self, detector: Detector, live: bool = False) -> None:
        self._detector = detector
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="livecam-look") if live else None
        self._under_way: Future[list[_Finding]] | None = None
        self._stale = False
        self._tracks: list[Track] = []
        self._ids, self._looks = count(1), count()
        self._cuts = flow.Jolts(flow.CUT_CHANGE)
        self._before: tuple[flow.Glimpse, float] | None = None
        self._looked = float("-inf")

    def update(self, frame: Frame) -> list[Machine]:
        self._follow(frame)
        if self._under_way and self._under_way.done():
            findings, self._under_way = self._under_way.result(), None
            if not self._stale:
                self._absorb(findings)
        if not self._under_way and frame.time - self._looked >= LOOK_INTERVAL - 1e-3:
            self._start_look(frame)
        self._tracks = [track for track in self._tracks if not track.is_lost(frame.time)]
        shown = sorted((t for t in self._tracks if t.shown), key=lambda t: -boxes.area(t.box))
        for track in shown:
            track.id = track.id or next(self._ids)
        return [as_machine(t.id, t.verdict, t.box, t.swatches, size_of(frame.image)) for t in shown]

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown()

    def _follow(self, frame: Frame) -> None:
        glimpse = flow.Glimpse.of(frame.image)
        (before, then), self._before = self._before or (glimpse, frame.time), (glimpse, frame.time)
        cut = self._cuts.between(before.thumbnail(), glimpse.thumbnail())
        if cut or frame.jumped or before.size != glimpse.size:
            self._tracks, self._stale = [], True
            self._looked = float("-inf") if frame.jumped else self._looked
        self._tracks = [t for t in self._tracks if t.follow(before, glimpse, frame.time - then)]

    def _start_look(self, frame: Frame) -> None:
        self._looked, self._stale, known = frame.time, False, []
        for track in sorted(self._tracks, key=lambda track: track.examined):
            track.at_look = track.target
            settled = track.looks >= (SETTLED_LOOKS if track.shown else 3)
            due = not settled or frame.time - track.examined >= SETTLED_INTERVAL
            known.append(_Known(track, track.target, due))
        job = self._detector, frame.image, known, next(self._looks)
        if self._worker:
            self._under_way = self._worker.submit(_look, *job)
        else:
            self._absorb(_look(*job))

    def _absorb(self, findings: list[_Finding]) -> None:
        for track in self._tracks:
            track.misses += 1
        for finding in findings:
            if finding.track is not None:
                finding.track.found_at(finding.spot.box, self._looked)
                if finding.sighting:
                    finding.track.add(finding.sighting, self._looked)
            elif finding.sighting:
                self._tracks.append(Track(finding.sighting, self._looked, self._detector.namer))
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


def _look(detector: Detector, image: Image, known: list[_Known], turn: int) -> list[_Finding]:
    spots = locating.find(detector.network, image)
    for region in _regions(image, known, spots, turn):
        spots = locating.merged(spots, locating.find_small(detector.network, image, region))
    findings, budget = [], EXAMINED_PER_LOOK
    for match, spot in _matched(known, list(filter(is_large_enough, spots))):
        wanted = budget > 0 and (match.due if match else spot.score >= NEW_SCORE)
        sighting = detector.examine(image, spot, mirror=bool(turn % 2)) if wanted else None
        findings.append(_Finding(match.track if match else None, spot, sighting))
        budget -= wanted
    return findings


def _regions(image: Image, known: list[_Known], spots: list[Spot], turn: int) -> list[Box]:
    """Where to look closer: around small machines that the whole frame did not show clearly,
    or else at the next tile in turn."""
    height, width = image.shape[:2]
    lost = [
        item.box
        for item in known
        if boxes.area(item.box) < _SMALL * width * height
        and item.track.evidence.presence > -2
        and not any(s.score > 0.5 and boxes.iou(s.box, item.box) > 0.4 for s in spots)
    ]
    close_ups = [boxes.square(box, _CLOSE_UP, (width, height)) for box in lost[:2]]
    return close_ups + [locating.tiles((width, height))[turn % 4]] * (len(close_ups) < 2)


def _matched(known: list[_Known], spots: list[Spot]) -> list[tuple[_Known | None, Spot]]:
    """Spots with their tracks, new and longest unexamined first."""

    def overlap(item: _Known, spot: Spot) -> float:
        return boxes.iou(item.box, spot.box) + 0.3 * boxes.containment(item.box, spot.box)

    pairs = [(overlap(k, s), i, j) for i, k in enumerate(known) for j, s in enumerate(spots)]
    owners: dict[int, int] = {}
    for value, track, spot in sorted(pairs, key=lambda p: (not known[p[1]].track.shown, -p[0])):
        if value > 0.35 and spot not in owners and track not in owners.values():
            owners[spot] = track
    order = sorted(range(len(spots)), key=lambda spot: owners.get(spot, -1))
    return [(known[owners[spot]] if spot in owners else None, spots[spot]) for spot in order]

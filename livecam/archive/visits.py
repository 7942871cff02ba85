"""A visit of one machine, and the rule that joins its pieces.

A piece is as long as one track. The same rule joins pieces within a video, across the seams
between its parts, and across the files of one camera.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from livecam import boxes
from livecam.images import bgr_color
from livecam.machines import paint

Span = tuple[float, float]

LONGEST_GAP = 5.0
# Two tracks on one machine may overlap for this long before the older one is given up.
_LONGEST_OVERLAP = 1.5
_QUICKEST_TURN = 1.5
# What is briefer, and has no name, is more often a flicker than a machine.
SHORTEST = 0.6
# Clips begin and end this many seconds around a visit, and pause when nothing has moved for long.
MARGIN, IDLE = 3.0, 30.0
# A name must have been shown for this many seconds, and for this part of the time that any was.
_LEAST_NAMED, _LEAST_SHARE = 0.3, 0.75
_OTHER_HUE = 35
TALLIES = "kinds", "named", "named_confidence", "candidates"
CANDIDATES = 32
"""A piece may continue any of this many visits before it."""


@dataclass(frozen=True)
class Still:
    merit: float
    time: float
    box: list[int]
    paint: list[str]
    digest: str
    """Of its JPEG."""


@dataclass(frozen=True)
class Visit:
    start: float
    end: float
    first_box: list[int]
    last_box: list[int]
    first_velocity: list[float]
    velocity: list[float]
    """Pixels a second, at the start and at the end."""
    moved: bool
    stirs: list[Span]
    """When anything moved within its box."""
    quiet_since: float
    """Its place had not changed since then when it was found: it stood there unseen."""
    kinds: dict[str, float]
    """Seconds for each."""
    named: dict[str, float]
    """Seconds for which each name was shown."""
    named_confidence: dict[str, float]
    candidates: dict[str, float]
    """Like `named_confidence`, confidence times seconds."""
    titles: dict[str, str]
    still: Still

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        stirs = [tuple(span) for span in record["stirs"]]
        return cls(**{**record, "stirs": stirs, "still": Still(**record["still"])})

    @property
    def kind(self) -> str:
        return _leader(self.kinds) or "other"

    @property
    def best_guess(self) -> str | None:
        return _leader(self.candidates)

    @property
    def brand(self) -> str | None:
        """A name that the visit as a whole bears out, and not only a moment of it."""
        seconds = self.named.get(self.best_guess or "", 0.0)
        sure = seconds >= max(_LEAST_NAMED, _LEAST_SHARE * sum(self.named.values()))
        return self.best_guess if sure else None

    @property
    def confidence(self) -> float:
        """The mean while it was named; without a name, that of the best guess throughout."""
        if brand := self.brand:
            return self.named_confidence[brand] / self.named[brand]
        return max(self.candidates.values(), default=0.0) / max(sum(self.kinds.values()), 1e-9)

    @property
    def is_flicker(self) -> bool:
        return self.end - self.start < SHORTEST and self.brand is None

    def shifted(self, seconds: float) -> "Visit":
        return replace(
            self,
            start=self.start + seconds,
            end=self.end + seconds,
            stirs=[(start + seconds, end + seconds) for start, end in self.stirs],
            quiet_since=self.quiet_since + seconds,
            still=replace(self.still, time=self.still.time + seconds),
        )

    def followed_by(self, later: "Visit") -> "Visit":
        apart = boxes.iou(np.array(self.first_box), np.array(later.last_box)) < 0.2
        tallies: dict[str, Any] = {
            name: dict(Counter(getattr(self, name)) + Counter(getattr(later, name)))
            for name in TALLIES
        }
        return replace(
            later if later.end >= self.end else self,
            start=self.start,
            first_box=self.first_box,
            first_velocity=self.first_velocity,
            quiet_since=self.quiet_since,
            moved=self.moved or later.moved or apart,
            stirs=merged_spans(self.stirs + later.stirs, IDLE),
            titles=self.titles | later.titles,
            still=max(self.still, later.still, key=lambda still: still.merit),
            **tallies,
        )

    def worth_watching(self) -> list[Span]:
        """The visit with its margins, less the times when it has long stood still."""
        stirs = [(self.start, self.start), *self.stirs]
        spans = [(start - MARGIN, min(end + IDLE, self.end + MARGIN)) for start, end in stirs]
        return merged_spans(spans, 0)


def _leader(tally: dict[str, float]) -> str | None:
    return max(sorted(tally), key=tally.__getitem__, default=None)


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
    strain, index = min(((_strain(visits_io[i], piece), i) for i in recent), default=(np.inf, 0))
    visits_io.append(visits_io.pop(index).followed_by(piece) if strain <= 1 else piece)


def joined(pieces: Iterable[Visit]) -> list[Visit]:
    def order(visit: Visit) -> tuple[float, list[int]]:
        return visit.start, visit.first_box

    visits: list[Visit] = []
    for piece in sorted(pieces, key=order):
        attach(piece, visits)
    return sorted(visits, key=order)


def _strain(earlier: Visit, later: Visit) -> float:
    """How far-fetched it is that `later` is the same machine; up to 1 is plausible."""
    last, first = np.array(earlier.last_box, float), np.array(later.first_box, float)
    gap = later.start - earlier.end
    stood = later.quiet_since - earlier.end <= LONGEST_GAP and boxes.iou(last, first) > 0.5
    if gap < -_LONGEST_OVERLAP or later.start < earlier.start or (gap > LONGEST_GAP and not stood):
        return np.inf
    if _look_different(earlier, later) or (gap < -0.3 and boxes.containment(last, first) < 0.3):
        return np.inf
    # What drove out of view, and what drives in there a while later, are mostly two machines.
    turned = np.dot(earlier.velocity, later.first_velocity) < -0.1 * boxes.area(last)
    if turned and gap > _QUICKEST_TURN:
        return np.inf
    # It may have gone on, at up to twice its speed, or stopped anywhere on the way.
    way = np.array(earlier.velocity) * 2 * np.clip(gap, 0, LONGEST_GAP)
    step = boxes.centre(first) - boxes.centre(last)
    along = np.clip(step @ way / max(way @ way, 1e-9), 0, 1)
    reach = max(boxes.extent(last).max(), boxes.extent(first).max())
    return float(np.linalg.norm(step - along * way) / reach)


def _look_different(first: Visit, second: Visit) -> bool:
    if first.brand and second.brand:
        return first.brand != second.brand
    hues = []
    for visit in (first, second):
        colors = np.array([bgr_color(color) for color in visit.still.paint], np.uint8)
        hues.append(paint.hsv(colors)[0][paint.is_paint(colors)])
    apart = np.abs((hues[0][:, None] - hues[1] + 180) % 360 - 180)
    return bool(apart.size and apart.min() > _OTHER_HUE)

"""The timelines of a report: one for each video, and one for each day of a camera."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import pairwise

from livecam.archive.chains import Link
from livecam.archive.listing import Listed
from livecam.archive.sightings import Sighting
from livecam.machines.tracking.records import Span, merged_spans
from livecam.runtime.text import timecode
from livecam.sources.source import OUTAGE_SECONDS
from livecam.urls import without_scheme

_TICK_SECONDS = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600
# Their labels fit beside each other on a phone.
_MOST_TICKS = 4


@dataclass
class Timeline:
    name: str
    clock: datetime | None
    """At its time 0."""
    is_day: bool
    """Its times are shown as times of day."""
    pictured: list[Span] = field(default_factory=list)
    bars: list[tuple[Sighting, float, float, int]] = field(default_factory=list)
    """Each with its start, its end and its lane."""
    lane_ends: list[float] = field(default_factory=list)

    @property
    def start(self) -> float:
        return self.pictured[0][0] if self.is_day else 0.0

    @property
    def length(self) -> float:
        return max(self.pictured[-1][1] - self.start if self.pictured else 0.0, 1e-3)

    @property
    def outages(self) -> list[Span]:
        return [(before[1], after[0]) for before, after in pairwise(self.pictured)]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        least = self.length / _MOST_TICKS
        step = next((x for x in _TICK_SECONDS if x >= least), 3600 * math.ceil(least / 3600))
        numbers = range(math.ceil(self.start / step), int((self.start + self.length) / step) + 1)
        cut = -3 if self.is_day and step >= 60 else None
        return [(step * number, self.text(step * number)[:cut]) for number in numbers]

    def percent(self, seconds: float) -> float:
        return round(100 * (seconds - self.start) / self.length, 3)

    def text(self, seconds: float) -> str:
        if self.is_day and self.clock:
            return f"{datetime.fromtimestamp(self.clock.timestamp() + seconds):%H:%M:%S}"
        return timecode(seconds)

    def add(self, row: Sighting, start: float, end: float) -> None:
        free = (lane for lane, taken in enumerate(self.lane_ends) if taken <= start)
        lane = next(free, len(self.lane_ends))
        self.lane_ends[lane : lane + 1] = [end]
        self.bars.append((row, start, end, lane))


def timelines_of(links: Sequence[Link], listed: Iterable[Listed]) -> list[Timeline]:
    found: dict[object, Timeline] = {}

    def on_timelines(link: Link, span: Span) -> Iterator[tuple[Timeline, Span]]:
        began = link.video.began
        if not (link.video.is_live and began):
            yield found[link.video.key], span
            return
        for day, own in _by_day(began.timestamp() + span[0], began.timestamp() + span[1]):
            line = Timeline(without_scheme(link.name), datetime.combine(day, time()), is_day=True)
            yield found.setdefault((link.name, day), line), own

    for link in links:
        if not link.video.is_live:
            found[link.video.key] = Timeline(link.name, link.clock_at(0), is_day=False)
        for line, span in (pair for one in link.pictured for pair in on_timelines(link, one)):
            line.pictured = merged_spans([*line.pictured, span], OUTAGE_SECONDS)
    by_key = {link.video.key: link for link in links}
    for one in listed:
        for key, start, end in (span for span in one.spans if span[0] in by_key):
            for line, span in on_timelines(by_key[key], (start, end)):
                line.add(one.row, *span)
    lines = (line for line in found.values() if line.pictured or not line.is_day)
    return sorted(lines, key=lambda line: line.clock.timestamp() if line.clock else math.inf)


def _by_day(start: float, end: float) -> Iterator[tuple[date, Span]]:
    """From Unix times to the seconds since each local midnight."""
    day = date.fromtimestamp(start)
    while (midnight := datetime.combine(day, time()).timestamp()) < end:
        following = day + timedelta(days=1)
        last = min(end, datetime.combine(following, time()).timestamp())
        yield day, (max(start, midnight) - midnight, last - midnight)
        day = following

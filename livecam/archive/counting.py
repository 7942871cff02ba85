"""Applying a camera's areas to stored paths, and adding up the days. It needs no video."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from livecam.imaging.images import Doubles
from livecam.machines.areas import IN, OUT, Areas, Crossing, CrossingCounter, foot_of
from livecam.machines.tracking.records import TrackRecord, boxes_along

# A box that leaves an ignored area for less than this has only jittered.
LEAST_COUNTED_SECONDS = 0.7
# A path is examined at steps of this share of the frame.
_STEP_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Counted:
    track: TrackRecord
    """Without the time at each end in which it was ignored."""
    zones: list[str]
    crossings: list[Crossing]


@dataclass(frozen=True)
class CrossingRow:
    """A row of `crossings.csv`."""

    sighting: int
    camera: str
    label: str
    line: str
    direction: str
    time: float
    """Seconds from the start of the sighting's `file`."""
    clock: datetime | None


def counted_in(track: TrackRecord, areas: Areas) -> Counted | None:
    """None if it was ignored throughout."""
    if not areas:
        return Counted(track, [], [])
    counter = CrossingCounter(areas, track.frame)
    crossings = [one for time, *box in track.path for one in counter.update(time, np.array(box))]
    if not (areas.ignore or areas.zones):
        return Counted(track, [], crossings)
    times = _sample_times(track)
    feet = np.array([foot_of(box, track.frame) for box in boxes_along(track.path, times)])
    counts = np.array([not areas.ignores(foot) for foot in feet])
    seconds = np.diff(times)[counts[:-1] & counts[1:]].sum()
    if not counts.any() or not (counts.all() or crossings or seconds >= LEAST_COUNTED_SECONDS):
        return None
    entered = {zone for foot in feet[counts] for zone in areas.zones_at(foot)}
    start, end = times[counts][[0, -1]]
    own = track.between(start, end) if end > start else track
    return Counted(own, [zone for zone in areas.zones if zone in entered], crossings)


def _sample_times(track: TrackRecord) -> Doubles:
    times = [track.path[:1, 0]]
    for before, after in pairwise(track.path):
        way = np.abs(after[1:] - before[1:]).max() / max(track.frame)
        times.append(np.linspace(before[0], after[0], 2 + int(way / _STEP_SHARE))[1:])
    return np.concatenate(times)


def day_rows(
    sightings: Iterable[tuple[datetime | None, str, str, float]], crossings: Iterable[CrossingRow]
) -> list[list[object]]:
    """The rows of `days.csv`, from each sighting's clock, camera, label and seconds. A sighting
    belongs to the day on which it began, and a crossing to its own."""
    totals: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    seconds: dict[tuple[str, str, str], float] = defaultdict(float)
    for clock, camera, label, duration in sightings:
        totals[_day(clock), camera, label]["visits"] += 1
        seconds[_day(clock), camera, label] += duration
    for one in crossings:
        totals[_day(one.clock), one.camera, one.label][one.direction] += 1
    return [
        [*key, own["visits"], own[IN], own[OUT], round(seconds[key], 2)]
        for key, own in sorted(totals.items())
    ]


def _day(clock: datetime | None) -> str:
    return clock.date().isoformat() if clock else ""

"""Applying a camera's areas to stored paths. It needs no video."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from livecam.imaging.images import Doubles
from livecam.machines.areas import Areas, Crossing, CrossingCounter, feet_of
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
    crossings = [one for time, *box in track.path.tolist() for one in counter.update(time, box)]
    if not (areas.ignore or areas.zones):
        return Counted(track, [], crossings)
    times = _sample_times(track)
    feet = feet_of(boxes_along(track.path, times), track.frame)
    counts = ~areas.ignores(feet)
    seconds = np.diff(times)[counts[:-1] & counts[1:]].sum()
    if not counts.any() or not (counts.all() or crossings or seconds >= LEAST_COUNTED_SECONDS):
        return None
    start, end = times[counts][[0, -1]]
    own = track.between(start, end) if end > start else track
    return Counted(own, areas.zones_at(feet[counts]), crossings)


def _sample_times(track: TrackRecord) -> Doubles:
    ways = np.abs(np.diff(track.path[:, 1:], axis=0)).max(axis=1, initial=0) / max(track.frame)
    steps = np.append(0, (1 + ways // _STEP_SHARE).cumsum())
    return np.interp(np.arange(steps[-1] + 1), steps, track.path[:, 0])

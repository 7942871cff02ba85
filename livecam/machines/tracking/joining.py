"""The rule that tells whether two tracks are of one machine, and joins them.

It is the same within a video, across the seams between its parts, and across the files of one
camera.
"""

import math
from collections.abc import Iterable

import numpy as np

from livecam.imaging import boxes
from livecam.imaging.boxes import Box
from livecam.machines.tracking.motion import Motion
from livecam.machines.tracking.records import LONGEST_GAP_SECONDS, TrackRecord, seconds_together

# Costs are negative log chances.
MOST_JOIN_COST = 7.0
# What a second unseen adds to that cost, and one for which it would have been out of the frame.
_COST_PER_SECOND, _COST_PER_SECOND_AWAY = 0.6, 4.0
_OTHER_MAKE_COST = 6.0
# Across a cut its place tells nothing, so it must look the same.
_CUT_COST = 5.0
# A machine that sets off briskly is lost at a low frame rate, and its track lingers for up to this
# long where it stood.
_SETTING_OFF_COST, _LINGERING_SECONDS, _MET_IOU = 3.0, 1.5, 0.6
JOINABLE_TRACKS = 32
"""A track may continue any of this many before it."""


def attach(track: TrackRecord, tracks_io: list[TrackRecord]) -> None:
    """Add a track to the one that it continues, or as a new one. That one then comes last."""
    recent = range(max(0, len(tracks_io) - JOINABLE_TRACKS), len(tracks_io))
    costs = ((join_cost(*_in_order(tracks_io[index], track)), index) for index in recent)
    cost, index = min(costs, default=(math.inf, 0))
    if cost <= MOST_JOIN_COST:
        earlier, later = _in_order(tracks_io.pop(index), track)
        track = earlier.followed_by(later)
    tracks_io.append(track)


def joined(fragments: Iterable[TrackRecord]) -> list[TrackRecord]:
    tracks: list[TrackRecord] = []
    for track in sorted(fragments, key=_beginning):
        attach(track, tracks)
    return sorted(tracks, key=_beginning)


def _beginning(track: TrackRecord) -> list[float]:
    return [float(value) for value in track.path[0]]


def _in_order(first: TrackRecord, second: TrackRecord) -> tuple[TrackRecord, TrackRecord]:
    return (first, second) if first.start <= second.start else (second, first)


def join_cost(earlier: TrackRecord, later: TrackRecord) -> float:
    """How far-fetched it is that `later` is the same machine, as a negative log chance."""
    if earlier.judged_in and earlier.judged_in == later.judged_in:
        return math.inf
    cost = _motion_cost(earlier, later) if earlier.frame == later.frame else math.inf
    if cost == math.inf:
        return cost
    makes = earlier.machine.make, later.machine.make
    if all(makes) and makes[0] != makes[1]:
        cost += _OTHER_MAKE_COST
    return cost - earlier.appearance.log_odds(later.appearance)


def _setting_off_cost(place: Box, later: TrackRecord, gap: float) -> float:
    """Traced back, `later` comes from that place."""
    back = later.arrival.reversed()
    times = np.linspace(0, gap + _LINGERING_SECONDS, 7)
    is_met = any(boxes.iou(back.predicted(time).box, place) > _MET_IOU for time in times)
    return _SETTING_OFF_COST + _COST_PER_SECOND * gap if is_met else math.inf


def _motion_cost(earlier: TrackRecord, later: TrackRecord) -> float:
    gap = later.start - earlier.end
    time_lapse = max(earlier.time_lapse, later.time_lapse)
    if gap < -1e-3:
        common = min(earlier.end, later.end) - later.start
        return 0.0 if seconds_together(earlier.path, later.path) >= common / 2 else math.inf
    cost = math.inf
    if not earlier.vacated and earlier.last_place is not None and later.first_place is not None:
        surprise = Motion.starting(earlier.last_place, earlier.frame).surprise(later.first_place)
        cost = _COST_PER_SECOND * LONGEST_GAP_SECONDS + surprise
    if gap * time_lapse <= LONGEST_GAP_SECONDS:
        if earlier.vanished and later.after_cut:
            cost = min(cost, _CUT_COST + _COST_PER_SECOND * gap)
        if (
            earlier.last_place is not None
            and later.first_place is None
            and gap < _LINGERING_SECONDS
        ):
            cost = min(cost, _setting_off_cost(earlier.last_place, later, max(gap, 0)))
        expected = earlier.departure.predicted(max(gap, 0), time_lapse)
        each_second = _COST_PER_SECOND + _COST_PER_SECOND_AWAY * (1 - expected.share_in_view)
        cost = min(cost, expected.surprise_at(later.arrival) + each_second * gap * time_lapse)
    return cost

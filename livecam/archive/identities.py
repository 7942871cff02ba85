"""A sighting's id and its corrections, which are tied to a place and time in the footage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from livecam.imaging.images import Doubles
from livecam.machines.brands.makes import built_in_catalogue, find_make, make_within
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.machine import Candidate, Machine
from livecam.machines.tracking.records import TrackRecord, boxes_along, seconds_together

_ANCHOR_POINTS = 32
# A track is a known one if they are in the same place for this share of the shorter's time.
_SAME_SHARE = 0.3
# Format 1 has no paths, so its tracks are known by this overlap in time alone.
_SAME_TIME_IOU = 0.6


@dataclass(frozen=True)
class Identity:
    id: int
    video: str
    """The key of the video in which it begins. Times count from that video's start."""
    anchor: list[list[float]]
    """Its path, in a few points."""
    stem: str
    """For its still and its clip."""
    is_rough: bool = False
    """Its path is only a guess."""
    label: str = ""
    """As the table last gave it."""
    name: str | None = None
    deleted: bool = False
    starred: bool = False
    merged_into: int | None = None
    kept: dict[str, Any] | None = None
    """The record of its track when it was corrected, for when a later scan misses or splits it."""


def anchor_of(track: TrackRecord, offset: float) -> list[list[float]]:
    path = track.path
    if len(path) > _ANCHOR_POINTS:
        times = np.linspace(track.start, track.end, _ANCHOR_POINTS)
        path = np.column_stack([times, boxes_along(path, times)])
    return [[round(time - offset, 3), *map(round, box)] for time, *box in path.tolist()]


def matched(
    known: Sequence[tuple[Identity, Doubles]], tracks: Sequence[TrackRecord]
) -> tuple[dict[int, int], dict[int, list[int]]]:
    """`known` has each one's anchor on the tracks' clock. Returns each identity's own track, by
    id and index, and for each track the corrected identities that it shares footage with."""
    starts, ends = (np.array([anchor[row, 0] for _, anchor in known]) for row in (0, -1))
    pairs = []
    shared = dict[int, list[int]]()
    for index, track in enumerate(tracks):
        for near in np.flatnonzero((starts <= track.end) & (ends >= track.start)).tolist():
            identity, anchor = known[near]
            if seconds := _seconds_as_one(identity, anchor, track):
                pairs.append((identity.kept is None, -seconds, identity.id, index))
                if identity.kept:
                    shared.setdefault(index, []).append(identity.id)
    own: dict[int, int] = {}
    taken = set()
    for *_, id, index in sorted(pairs):
        if id not in own and index not in taken:
            own[id] = index
            taken.add(index)
    return own, shared


def _seconds_as_one(identity: Identity, anchor: Doubles, track: TrackRecord) -> float:
    start, end = anchor[0, 0], anchor[-1, 0]
    together = seconds_together(anchor, track.path)
    if together >= _SAME_SHARE * min(end - start, track.end - track.start):
        return max(together, 1e-3)
    common = min(end, track.end) - max(start, track.start)
    either = max(end, track.end) - min(start, track.start)
    return _SAME_SHARE * common if identity.is_rough and common > _SAME_TIME_IOU * either else 0.0


def renamed(machine: Machine, name: str) -> Machine:
    """A make's name gives that make. Any other keeps the make, unless it holds another's name."""
    catalogue = built_in_catalogue()
    if name.casefold() == UNKNOWN.casefold():
        return replace(machine, brand=None, label=UNKNOWN, make=None, series=None)
    brand = find_make(name, catalogue)
    make = brand or make_within(name, catalogue) or machine.make
    return replace(
        machine,
        brand=brand or name,
        label=catalogue.makes[brand].name if brand else name,
        confidence=1.0,
        candidates=[Candidate(brand or name, 1.0)],
        make=make,
        reason=None,
        series=machine.series if make == machine.make else None,
    )

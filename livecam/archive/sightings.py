"""Sightings as users see them: placed tracks, with the areas and the corrections applied."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from livecam.archive import identities, serialization
from livecam.archive.chains import Chain, Link
from livecam.archive.counting import CrossingRow, counted_in
from livecam.archive.identities import Identity
from livecam.archive.store import AMONG, Store
from livecam.archive.videos import Video, camera_of
from livecam.machines.areas import Areas, Crossing
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.machine import Machine
from livecam.machines.tracking.records import Picture, TrackRecord, merged_spans

# A chain's files are loaded this far around its tracks, which covers the margins of their clips.
_AROUND_SECONDS = 10.0


@dataclass(frozen=True)
class Sighting:
    """A row of `sightings.csv`."""

    file: str
    start: float
    end: float
    """Seconds from the start of `file`, also where the track goes on in later files."""
    brand: str | None
    kind: str
    confidence: float
    label: str
    best_guess: str | None
    moved: bool
    duration: float
    """Without the time in which there was no picture."""
    clock_start: datetime | None
    clock_end: datetime | None
    last_file: str
    paint: list[str]
    still: str
    clip: str | None
    id: int
    camera: str
    make: str | None
    series: str | None
    zones: list[str]
    corrected: bool
    starred: bool

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in vars(self).items()
        }


@dataclass(frozen=True)
class Problem:
    file: str
    reason: str
    failed: bool
    """Otherwise the file was scanned as far as it could be."""


@dataclass(frozen=True, eq=False)
class PlacedTrack:
    """A track, on the clock of its chain of files."""

    identity: Identity
    track: TrackRecord
    chain: Chain
    position: str
    """In the table."""
    zones: Sequence[str] = ()
    crossings: Sequence[Crossing] = ()

    @property
    def home(self) -> Link:
        return self.chain.at(self.track.start)


@dataclass(frozen=True, eq=False)
class StoredSighting:
    """What stands behind a row: one track, or several that the user has merged."""

    identity: Identity
    members: list[PlacedTrack]

    @property
    def name(self) -> str | None:
        """As the user gave it."""
        names = (one.name for one in (self.identity, *(m.identity for m in self.members)))
        return next(filter(None, names), None)

    @property
    def is_starred(self) -> bool:
        return any(one.starred for one in (self.identity, *(m.identity for m in self.members)))

    @property
    def is_kept(self) -> bool:
        """Its clips are never deleted."""
        return self.is_starred or self.identity.kept is not None

    @cached_property
    def machine(self) -> Machine:
        machines = (member.track.machine for member in self.members)
        surest = max(machines, key=lambda machine: (bool(machine.brand), machine.confidence))
        return identities.renamed(surest, self.name) if self.name else surest

    @property
    def still(self) -> Picture:
        stills = filter(None, (member.track.still for member in self.members))
        return max(stills, key=lambda still: still.quality)

    def on_screen(self) -> Iterator[tuple[Link, float, float]]:
        for chain in dict.fromkeys(member.chain for member in self.members):
            spans = ((m.track.start, m.track.end) for m in self.members if m.chain is chain)
            for span in merged_spans(spans, 0):
                yield from chain.over_files(span)

    def recordings(self) -> list[tuple[str, float, float]]:
        """The clips of a run that show it. That which shows most of its start is first."""
        shown: dict[tuple[str, float, float], float] = {}
        for member in self.members:
            start, end = (x - member.home.offset for x in (member.track.start, member.track.end))
            for name, first, last in member.home.video.recordings:
                if first < end and last > start:
                    early = min(last, end, start + 10) - max(first, start)
                    is_opening = member is self.members[0] and early > 0
                    shown.setdefault((name, first, last), early if is_opening else 0.0)
        return sorted(shown, key=lambda recording: -shown[recording])


class Archive:
    """The sightings with these ids, and all that are merged with them; by default, every one."""

    def __init__(self, store: Store, ids: Iterable[int] | None = None) -> None:
        self._areas = store.areas()
        self.identities = store.identities() if ids is None else _with_merged(store, ids)
        self.placed = _placed_tracks(store, self.identities)
        members = defaultdict(list)
        for id, placed in self.placed.items():
            members[self.head_of(id)].append(placed)
        heads = (self.identities[id] for id in members)
        self.whole_sightings = [StoredSighting(x, members[x.id]) for x in heads if not x.deleted]
        """As if no area were ignored."""
        self.sightings = list(filter(None, map(self._counted, self.whole_sightings)))

    @cached_property
    def links(self) -> dict[str, Link]:
        """By the key of each video."""
        chains = dict.fromkeys(one.chain for one in self.placed.values())
        return {link.video.key: link for chain in chains for link in chain.links}

    def areas_of(self, video: Video) -> Areas:
        return self._areas.get(camera_of(video)) or Areas()

    def crossing_rows(self, stored: StoredSighting, row: Sighting) -> Iterator[CrossingRow]:
        for member in stored.members:
            is_first_chain = member.chain is stored.members[0].chain
            origin = (stored.members[0] if is_first_chain else member).home.offset
            for one in member.crossings:
                link = member.chain.at(one.time)
                yield CrossingRow(
                    row.id,
                    camera_of(link.video),
                    row.label,
                    one.line,
                    one.direction,
                    round(one.time - origin, 2),
                    link.clock_at(one.time - link.offset),
                )

    def head_of(self, id: int) -> int:
        """The sighting that this one has been merged into, or itself."""
        while (merged_into := self.identities[id].merged_into) is not None:
            id = merged_into
        return id

    def sighting(self, stored: StoredSighting) -> Sighting:
        """Without its clip."""
        first = stored.members[0]
        machine = stored.machine
        last = max(
            reversed(stored.members),
            key=lambda m: (m.chain is stored.members[-1].chain, m.track.end),
        )
        final = last.chain.at(last.track.end - 1e-3)
        duration = sum(end - start for _, start, end in stored.on_screen())
        start = round(first.track.start - first.home.offset, 2)
        end = last.track.end - first.home.offset if last.chain is first.chain else start + duration
        return Sighting(
            file=first.home.name,
            start=start,
            end=round(end, 2),
            brand=machine.brand,
            kind=machine.kind,
            confidence=round(machine.confidence, 3),
            label=machine.label if machine.brand else UNKNOWN,
            best_guess=next((candidate.brand for candidate in machine.candidates), None),
            moved=any(member.track.moved for member in stored.members),
            duration=round(duration, 2),
            clock_start=first.home.clock_at(start),
            clock_end=final.clock_at(round(last.track.end - final.offset, 2)),
            last_file=final.name,
            paint=machine.paint,
            still=f"stills/{stored.identity.stem}.jpg",
            clip=None,
            id=stored.identity.id,
            camera=camera_of(first.home.video),
            make=machine.make,
            series=machine.series,
            zones=list(dict.fromkeys(zone for one in stored.members for zone in one.zones)),
            corrected=stored.identity.kept is not None,
            starred=stored.is_starred,
        )

    def _counted(self, whole: StoredSighting) -> StoredSighting | None:
        members = [
            replace(placed, **vars(found))
            for placed in whole.members
            if (found := counted_in(placed.track, self.areas_of(placed.home.video)))
        ]
        return StoredSighting(whole.identity, members) if members else None


def stored_links(store: Store, condition: str = "1", *values: object) -> list[Link]:
    """Those of the scanned videos that meet this condition of SQL."""
    rows = store.run(
        "SELECT links.record, videos.record FROM links JOIN videos ON id = video"
        f" WHERE chain IS NOT NULL AND {condition} ORDER BY chain, start",
        *values,
    )
    return [
        serialization.link_from_json(json.loads(link), serialization.video_from_json(json.loads(x)))
        for link, x in rows
    ]


def _with_merged(store: Store, ids: Iterable[int]) -> dict[int, Identity]:
    found: dict[int, Identity] = {}
    new = store.identities(ids)
    while new:
        found |= new
        related = store.identities(one.merged_into for one in new.values() if one.merged_into)
        related |= store.identities_with("merged_into", new)
        new = {id: one for id, one in related.items() if id not in found}
    return found


def _placed_tracks(store: Store, identities: dict[int, Identity]) -> dict[int, PlacedTrack]:
    query = f"SELECT id, chain, placed.record FROM placed JOIN links USING (video) WHERE id {AMONG}"
    by_chain = defaultdict(list)
    for id, key, text in store.run(query, json.dumps(list(identities))):
        record = json.loads(text)
        track = serialization.track_from_json(record["track"])
        by_chain[key].append((identities[id], track, record["position"]))
    placed = []
    for key, own in by_chain.items():
        start = min(track.start for _, track, _ in own) - _AROUND_SECONDS
        end = max(track.end for _, track, _ in own) + _AROUND_SECONDS
        first = "coalesce((SELECT max(start) FROM links WHERE chain = ? AND start <= ?), 0)"
        condition = f"chain = ? AND start BETWEEN {first} AND ?"
        chain = Chain(stored_links(store, condition, key, key, start, end))
        placed += [PlacedTrack(identity, track, chain, at) for identity, track, at in own]
    return {one.identity.id: one for one in sorted(placed, key=lambda one: one.position)}

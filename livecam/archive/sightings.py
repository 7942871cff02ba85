"""Sightings as users see them: the stored tracks, joined across seams and files, and corrected."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from livecam.archive import identities, serialization
from livecam.archive.chains import Chain, Link, chains
from livecam.archive.counting import CrossingRow, counted_in
from livecam.archive.identities import Identity
from livecam.archive.store import Store
from livecam.archive.videos import Part, Video
from livecam.machines.areas import Areas, Crossing
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.machine import Machine
from livecam.machines.tracking.joining import joined
from livecam.machines.tracking.records import Picture, TrackRecord, merged_spans, settled

# A corrected track gives way to a later scan's only if that covers this much of its time.
_COVERED_SHARE = 0.9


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

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in vars(self).items()
        }


@dataclass(frozen=True)
class Total:
    label: str
    count: int
    seconds: float


def totals_by_label(sightings: Iterable[Sighting]) -> list[Total]:
    """Longest on screen first, and Unknown last."""
    durations = defaultdict(list)
    for sighting in sightings:
        durations[sighting.label].append(sighting.duration)
    totals = (Total(label, len(own), sum(own)) for label, own in durations.items())
    return sorted(totals, key=lambda total: (total.label == UNKNOWN, -total.seconds, total.label))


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

    def recording(self) -> str | None:
        """Of a run's clips, the one that shows most of its start."""
        home = self.members[0].home
        track = self.members[0].track
        start, end = track.start - home.offset, track.end - home.offset
        shown = {
            name: min(b, end, start + 10) - max(a, start) for name, a, b in home.video.recordings
        }
        return max((name for name in shown if shown[name] > 0), key=shown.__getitem__, default=None)


class Archive:
    """All that a store holds. Making one gives each new track its id."""

    def __init__(self, store: Store) -> None:
        self.videos = store.videos()
        self._areas = store.areas()
        videos = sorted(self.videos.values(), key=lambda video: (video.path, video.clock or ""))
        roots = {video.root for video in videos if video.root}
        one_drive = len({Path(root).drive for root in roots}) == 1
        self._root = os.path.commonpath(roots) if one_drive else None
        scanned = [(video, list(store.parts(video.scan).values())) for video in videos]
        self.problems = [problem for pair in scanned for problem in self._problems(*pair)]
        self.chains = chains(pair for pair in scanned if pair[0].scan)
        before = store.identities()
        self.identities = dict(before)
        self._stems = {identity.stem for identity in before.values()}
        self._by_video = defaultdict(list)
        for identity in before.values():
            self._by_video[identity.video].append(identity)
        self.placed = {one.identity.id: one for chain in self.chains for one in self._place(chain)}
        store.save_identities(one for id, one in self.identities.items() if one != before.get(id))
        self.sightings = self._sightings()

    def name_of(self, video: Video) -> str:
        """Its path from the folder that was scanned."""
        if not (video.root and self._root):
            return video.path
        return Path(video.path).relative_to(self._root).as_posix()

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

    def sighting(self, stored: StoredSighting, clip: str | None) -> Sighting:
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
            file=self.name_of(first.home.video),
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
            last_file=self.name_of(final.video),
            paint=machine.paint,
            still=f"stills/{stored.identity.stem}.jpg",
            clip=clip,
            id=stored.identity.id,
            camera=camera_of(first.home.video),
            make=machine.make,
            series=machine.series,
            zones=list(dict.fromkeys(zone for one in stored.members for zone in one.zones)),
            corrected=stored.identity.kept is not None,
        )

    def _problems(self, video: Video, parts: list[Part]) -> Iterator[Problem]:
        name = self.name_of(video)
        if video.error or video.scan != video.wanted_scan:
            error = (video.error or "its scan was not finished").replace(video.path, name)
            yield Problem(name, error if name in error else f"{name}: {error}", True)
        elif damage := next((part.problem for part in parts if part.problem), None):
            yield Problem(name, f"{name} {damage}; the rest was scanned", False)
        if video.clock_doubt:
            yield Problem(name, f"{name} has no clock: {video.clock_doubt}", False)

    def _place(self, chain: Chain) -> list[PlacedTrack]:
        fragments = (
            v.shifted(k.offset) for k in chain.links for part in k.parts for v in part.tracks
        )
        tracks = settled(joined(fragments))
        known = [(one, link) for link in chain.links for one in self._by_video[link.video.key]]
        anchors = [(one, np.add(one.anchor, [link.offset, 0, 0, 0, 0])) for one, link in known]
        own, shared = identities.matched(anchors, tracks)
        placed = []
        for identity, link in known:
            index = own.get(identity.id)
            if identity.kept:
                track = serialization.track_from_json(identity.kept).shifted(link.offset)
                if index is not None and len(shared[index]) == 1 and _covers(tracks[index], track):
                    track = tracks[index]
                placed.append(PlacedTrack(identity, track, chain))
            elif index is not None:
                placed.append(self._anchored(identity.id, tracks[index], chain))
        taken = {*own.values(), *shared}
        for track in (track for index, track in enumerate(tracks) if index not in taken):
            placed.append(self._anchored(len(self.identities) + 1, track, chain))
        return sorted(placed, key=lambda one: (one.track.start, one.identity.id))

    def _anchored(self, id: int, track: TrackRecord, chain: Chain) -> PlacedTrack:
        home = chain.at(track.start)
        old = self.identities.get(id) or Identity(id, "", [], self._new_stem(home, track))
        self.identities[id] = replace(
            old,
            video=home.video.key,
            anchor=identities.anchor_of(track, home.offset),
            is_rough=track.judged_in is not None,
            label=old.label or (track.machine.label if track.machine.brand else UNKNOWN),
        )
        return PlacedTrack(self.identities[id], track, chain)

    def _new_stem(self, home: Link, track: TrackRecord) -> str:
        """Safe in a URL and on any disk."""
        video = home.video
        name = Path(video.path).stem if video.root else "live"
        plain = re.sub(r"[\W_]+", "-", name)[:50].strip("-") or "video"
        stem = base = f"{plain}-{video.key[:4]}-{int(track.start - home.offset):05}"
        while stem in self._stems:
            stem = f"{base}-{int(stem[len(base) + 1 :] or 1) + 1}"
        self._stems.add(stem)
        return stem

    def _sightings(self) -> list[StoredSighting]:
        members = defaultdict(list)
        for id, placed in self.placed.items():
            if found := counted_in(placed.track, self.areas_of(placed.home.video)):
                members[self.head_of(id)].append(replace(placed, **vars(found)))
        heads = (self.identities[id] for id in members)
        return [StoredSighting(head, members[head.id]) for head in heads if not head.deleted]


def _covers(found: TrackRecord, kept: TrackRecord) -> bool:
    common = min(found.end, kept.end) - max(found.start, kept.start)
    return common >= _COVERED_SHARE * (kept.end - kept.start)


def camera_of(video: Video) -> str:
    """A run's source; or else the last folder that is not just a date, an hour or a number."""
    if video.root is None:
        return video.path
    below = Path(video.path).parent.relative_to(Path(video.root).parent).parts
    return next((name for name in reversed(below) if re.search(r"[^\W\d_]{2}", name)), "")

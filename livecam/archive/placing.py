"""From the parts of videos to whole tracks, each with an id. This is the costly half of making
rows, so it is done only for footage that has changed, and its result is stored."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from livecam.archive import identities, serialization
from livecam.archive.chains import Chain, Link, chains
from livecam.archive.identities import Identity
from livecam.archive.sightings import Problem
from livecam.archive.store import AMONG, Store, keys_of
from livecam.archive.videos import Part, Video, camera_of
from livecam.errors import BusyError
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.tracking.joining import joined
from livecam.machines.tracking.records import TrackRecord, settled

# A corrected track gives way to a later scan's only if that covers this much of its time.
_COVERED_SHARE = 0.9
_NO_CLOCK = 10**11
"""A Unix time after all others."""


def place_new_footage(store: Store) -> None:
    """It is left to another program that is adding footage just now."""
    if not store.run("SELECT 1 FROM unplaced LIMIT 1"):
        return
    with suppress(BusyError), store.lock("sightings"), store.lock("footage", 0):
        changes = {json.loads(key): number for number, key in store.run("SELECT * FROM unplaced")}
        runs = {key: one for key, one in store.videos(changes).items() if one.root is None}
        # A run stands alone, but any file may continue another, or change how they are named.
        if keys := changes.keys() - runs.keys():
            files = [video for video in store.videos().values() if video.root]
            _Placing(store, files).save(gone=keys, changes=[changes[key] for key in keys])
            store.run(
                "DELETE FROM parts WHERE key NOT IN (SELECT value FROM videos, json_each(record)"
                " WHERE json_each.key IN ('scan', 'wanted_scan'))"
            )
        for key, video in runs.items():
            _Placing(store, [video]).save(gone=[], changes=[changes[key]])


def problems(store: Store, videos: Iterable[str] | None = None) -> list[Problem]:
    """Of the videos with these keys, or of all."""
    query = "SELECT video, value FROM links, json_each(record, '$.problems') ORDER BY links.rowid"
    found = [(json.loads(key), Problem(**json.loads(one))) for key, one in store.run(query)]
    wanted = {key for key, _ in found} if videos is None else set(videos)
    return [problem for key, problem in found if key in wanted]


class _Placing:
    def __init__(self, store: Store, videos: list[Video]) -> None:
        self._store = store
        videos = sorted(videos, key=lambda video: (video.path, video.clock or ""))
        roots = {video.root for video in videos if video.root}
        one_drive = len({Path(root).drive for root in roots}) == 1
        self._root = os.path.commonpath(roots) if one_drive else None
        self._scanned = [(video, list(store.parts(video.scan).values())) for video in videos]
        self._known = defaultdict(list)
        for identity in store.identities_with("video", (video.key for video in videos)).values():
            self._known[identity.video].append(identity)
        self._last_id = store.last_id()
        self._changed: dict[int, Identity] = {}
        self._new_stems: set[str] = set()

    def save(self, gone: Iterable[str], changes: list[int]) -> None:
        store = self._store
        links: dict[str, tuple[Chain, Link]] = {}
        placed = []
        for rank, chain in enumerate(chains(pair for pair in self._scanned if pair[0].scan)):
            links |= {link.video.key: (chain, link) for link in chain.links}
            for id, track in self._tracks_of(chain):
                record = {
                    "position": _position(chain, rank, track, id),
                    "track": serialization.track_to_json(track),
                }
                placed.append((id, json.dumps(chain.at(track.start).video.key), json.dumps(record)))
        rows = [self._link_row(*pair, links.get(pair[0].key)) for pair in self._scanned]
        keys = keys_of([*gone, *(video.key for video, _ in self._scanned)])
        unlist = f"INSERT OR IGNORE INTO unlisted SELECT id FROM placed WHERE video {AMONG}"
        with store.transaction():
            store.run(unlist, keys)
            for table in "placed", "links":
                store.run(f"DELETE FROM {table} WHERE video {AMONG}", keys)
            store.run_for_each("INSERT INTO links VALUES (?, ?, ?, ?, ?)", rows)
            store.run_for_each("REPLACE INTO placed VALUES (?, ?, ?)", placed)
            store.run(unlist, keys)
            store.save_identities(self._changed.values())
            store.run(f"DELETE FROM unplaced WHERE change {AMONG}", json.dumps(changes))
            self._drop_unused_pictures()

    def _link_row(
        self, video: Video, parts: list[Part], chained: tuple[Chain, Link] | None
    ) -> tuple[object, ...]:
        name = video.path
        if video.root and self._root:
            name = Path(video.path).relative_to(self._root).as_posix()
        record = {"name": name, "problems": list(map(vars, _problems(name, video, parts)))}
        chain_key = start = None
        if chained:
            chain, link = chained
            chain_key = json.dumps(chain.links[0].video.key)
            start = link.offset
            record |= serialization.link_to_json(link)
        camera = json.dumps(camera_of(video))
        return json.dumps(video.key), chain_key, start, camera, json.dumps(record)

    def _tracks_of(self, chain: Chain) -> Iterator[tuple[int, TrackRecord]]:
        tracks = settled(
            joined(
                track.shifted(link.offset)
                for link in chain.links
                for part in link.parts
                for track in part.tracks
            )
        )
        known = [(one, link) for link in chain.links for one in self._known[link.video.key]]
        anchors = [(one, np.add(one.anchor, [link.offset, 0, 0, 0, 0])) for one, link in known]
        own, shared = identities.matched(anchors, tracks)
        for identity, link in known:
            index = own.get(identity.id)
            if identity.kept:
                track = serialization.track_from_json(identity.kept).shifted(link.offset)
                if index is not None and len(shared[index]) == 1 and _covers(tracks[index], track):
                    track = tracks[index]
                yield identity.id, track
            elif index is not None:
                yield self._anchored(identity, tracks[index], chain)
        taken = {*own.values(), *shared}
        for track in (track for index, track in enumerate(tracks) if index not in taken):
            self._last_id += 1
            stem = self._new_stem(chain.at(track.start), track)
            yield self._anchored(Identity(self._last_id, "", [], stem), track, chain)

    def _anchored(self, old: Identity, track: TrackRecord, chain: Chain) -> tuple[int, TrackRecord]:
        home = chain.at(track.start)
        new = replace(
            old,
            video=home.video.key,
            anchor=identities.anchor_of(track, home.offset),
            is_rough=track.judged_in is not None,
            label=old.label or (track.machine.label if track.machine.brand else UNKNOWN),
        )
        if new != old:
            self._changed[new.id] = new
        return new.id, track

    def _new_stem(self, home: Link, track: TrackRecord) -> str:
        """Safe in a URL and on any disk."""
        video = home.video
        name = Path(video.path).stem if video.root else "live"
        plain = re.sub(r"[\W_]+", "-", name)[:50].strip("-") or "video"
        stem = base = f"{plain}-{video.key[:4]}-{int(track.start - home.offset):05}"
        while stem in self._new_stems or self._store.identities_with("stem", [stem]):
            stem = f"{base}-{int(stem[len(base) + 1 :] or 1) + 1}"
        self._new_stems.add(stem)
        return stem

    def _drop_unused_pictures(self) -> None:
        """A JPEG stays as long as any video has a track, found or corrected, that shows it."""
        store = self._store
        query = " UNION ".join(
            f"SELECT tree.value FROM {table}, json_tree(record) AS tree"
            f" WHERE {condition} AND tree.key = 'digest'"
            for table, condition in (
                ("parts", "parts.key IN (?, ?)"),
                ("placed", "placed.video = ?"),
                ("sightings", "json_extract(record, '$.video') = ?"),
            )
        )
        released = []
        for video, _ in self._scanned:
            key = json.dumps(video.key)
            released += store.run("SELECT digest FROM pictured WHERE video = ?", key)
            store.run("DELETE FROM pictured WHERE video = ?", key)
            values = key, video.scan, video.wanted_scan, key, video.key
            store.run(f"INSERT INTO pictured SELECT ?, value FROM ({query})", *values)
        store.run_for_each(
            "DELETE FROM stills WHERE digest = ?"
            " AND NOT EXISTS (SELECT 1 FROM pictured WHERE digest = stills.digest)",
            released,
        )


def _position(chain: Chain, rank: int, track: TrackRecord, id: int) -> str:
    """A text by which the table is sorted: files chain by chain, and cameras by the clock."""
    first = chain.links[0].video
    began = first.began.timestamp() if first.began else _NO_CLOCK
    if first.is_live:
        began += track.start
    start = math.floor(1000 * max(0, track.start))
    return f"{int(began):012} {rank:07} {first.key} {start:012} {id:09}"


def _problems(name: str, video: Video, parts: list[Part]) -> Iterator[Problem]:
    if video.error or video.scan != video.wanted_scan:
        error = (video.error or "its scan was not finished").replace(video.path, name)
        yield Problem(name, error if name in error else f"{name}: {error}", True)
    elif damage := next((part.problem for part in parts if part.problem), None):
        yield Problem(name, f"{name} {damage}; the rest was scanned", False)
    if video.clock_doubt:
        yield Problem(name, f"{name} has no clock: {video.clock_doubt}", False)


def _covers(found: TrackRecord, kept: TrackRecord) -> bool:
    common = min(found.end, kept.end) - max(found.start, kept.start)
    return common >= _COVERED_SHARE * (kept.end - kept.start)

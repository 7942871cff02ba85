"""The rows of the sightings, kept in the store, so that tables and pages only have to read them.

A correction, or a line that has moved, makes only its own rows again.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from livecam.archive.counting import CrossingRow
from livecam.archive.placing import place_new_footage
from livecam.archive.sightings import Archive, Sighting, StoredSighting
from livecam.archive.store import AMONG, LOCK_POLL_SECONDS, Store
from livecam.machines.areas import IN, OUT
from livecam.machines.brands.namer import UNKNOWN
from livecam.machines.tracking.records import Picture

BATCH_ROWS = 250


@dataclass(frozen=True)
class Listed:
    """A row, with what a page needs beside it."""

    row: Sighting
    """Without its `clip`, which depends on the files that are there."""
    stem: str
    still: Picture
    spans: list[tuple[str, float, float]]
    """Its time on screen, by the key of each video."""
    recordings: list[tuple[str, float, float]]
    """The clips of a run that show it, each with its start and end. The best is first."""
    crossings: list[tuple[str, str]]
    """Each line, with the direction."""

    @property
    def thumbnail(self) -> str:
        return f"thumbnails/{self.stem}.jpg"

    @property
    def own_clip(self) -> str:
        return f"clips/{self.stem}.mp4"


@dataclass(frozen=True)
class Selection:
    """None stands for any. Without a clock, the day is empty."""

    day: str | None = None
    camera: str | None = None
    label: str | None = None

    def as_sql(self) -> tuple[str, list[str]]:
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        condition = " AND ".join(["1", *(f"{name} = ?" for name in chosen)])
        return condition, list(map(json.dumps, chosen.values()))


@dataclass
class Total:
    group: tuple[str, ...]
    """Its day, camera or label, as they were asked for."""
    visits: int = 0
    seconds: float = 0.0
    crossings: dict[str, int] = field(default_factory=lambda: {IN: 0, OUT: 0})


def bring_up_to_date(store: Store) -> None:
    place_new_footage(store)
    while list_next_batch(store):
        time.sleep(2 * LOCK_POLL_SECONDS)  # A correction that waits gets its turn.


def list_next_batch(store: Store) -> bool:
    """The newest first. Returns whether there are more."""
    if not unlisted_count(store):
        return False
    with store.lock("sightings"):
        rows = store.run("SELECT id FROM unlisted ORDER BY id DESC LIMIT ?", BATCH_ROWS)
        list_again(store, [id for (id,) in rows])
    return len(rows) == BATCH_ROWS


def unlisted_count(store: Store) -> int:
    return int(store.run("SELECT count(*) FROM unlisted")[0][0])


def revision(store: Store) -> int:
    """It rises whenever rows change."""
    return store.note("revision") or 0


def note_change(store: Store) -> None:
    store.save_note("revision", revision(store) + 1)


def list_again(store: Store, ids: list[int]) -> None:
    """Hold the lock of the sightings."""
    archive = Archive(store, ids)
    rows, crossings = [], []
    for stored in archive.sightings:
        row = archive.sighting(stored)
        rows.append(_listed_row(stored, row))
        crossings += [
            (row.id, *_group(one.clock, one.camera, one.label), one.direction, _as_json(vars(one)))
            for one in archive.crossing_rows(stored, row)
        ]
    clips = [
        (name, stored.identity.id, stored.is_kept)
        for stored in archive.whole_sightings
        for name in [f"clips/{stored.identity.stem}.mp4", *(x[0] for x in stored.recordings())]
    ]
    old = json.dumps([*ids, *archive.identities])
    with store.transaction():
        for table in "unlisted", "listed":
            store.run(f"DELETE FROM {table} WHERE id {AMONG}", old)
        for table in "crossings", "clips":
            store.run(f"DELETE FROM {table} WHERE sighting {AMONG}", old)
        store.run_for_each("INSERT INTO listed VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        store.run_for_each("INSERT INTO crossings VALUES (?, ?, ?, ?, ?, ?)", crossings)
        store.run_for_each("INSERT INTO clips VALUES (?, ?, ?)", clips)
        note_change(store)


def in_table_order(store: Store) -> Iterator[list[Listed]]:
    """In batches, so that neither memory nor the store is held for long."""
    query = "SELECT position, record FROM listed WHERE position > ? ORDER BY position LIMIT ?"
    last = ""
    while rows := store.run(query, last, BATCH_ROWS):
        last = rows[-1][0]
        yield [_listed(record) for _, record in rows]


def newest_first(store: Store, selection: Selection, most: int, skipped: int = 0) -> list[Listed]:
    condition, values = selection.as_sql()
    query = (
        f"SELECT id FROM listed INDEXED BY listed_by_time WHERE {condition}"
        " ORDER BY time DESC, id DESC LIMIT ? OFFSET ?"
    )
    return with_ids(store, [id for (id,) in store.run(query, *values, most, skipped)])[::-1]


def with_ids(store: Store, ids: Iterable[int]) -> list[Listed]:
    """The oldest first."""
    query = f"SELECT record FROM listed WHERE id {AMONG} ORDER BY time, id"
    return [_listed(record) for (record,) in store.run(query, json.dumps(list(ids)))]


def with_stem(store: Store, stem: str) -> Listed | None:
    rows = store.run("SELECT record FROM listed WHERE stem = ?", stem)
    return _listed(rows[0][0]) if rows else None


def first_with_each_label(store: Store) -> list[Listed]:
    return with_ids(store, [id for (id,) in store.run("SELECT min(id) FROM listed GROUP BY label")])


def clips_of(store: Store, listed: Sequence[Listed]) -> list[str | None]:
    """For each, the clip that was cut or recorded of it. The file may be gone."""
    cut = store.written(one.own_clip for one in listed)
    return [
        one.own_clip if one.own_clip in cut else next((x[0] for x in one.recordings), None)
        for one in listed
    ]


def is_clip(store: Store, name: str) -> bool:
    """Of a sighting that is listed."""
    return bool(store.run("SELECT 1 FROM clips JOIN listed ON id = sighting WHERE name = ?", name))


def kept_clips(store: Store) -> set[str]:
    """Those of sightings that are corrected or starred."""
    return {name for (name,) in store.run("SELECT name FROM clips WHERE is_kept")}


def crossings(store: Store) -> Iterator[CrossingRow]:
    query = (
        "SELECT crossings.record FROM listed JOIN crossings ON sighting = id"
        " ORDER BY position, crossings.rowid"
    )
    for (text,) in store.run(query):
        record = json.loads(text)
        yield CrossingRow(**record | {"clock": _clock(record["clock"])})


def totals(store: Store, columns: str, selection: Selection | None = None) -> list[Total]:
    """`columns` are some of `day, camera, label`. A sighting belongs to the day on which it
    began, and a crossing to its own."""
    condition, values = (selection or Selection()).as_sql()
    found = defaultdict[tuple[str, ...], Total](lambda: Total(()))
    for *group, visits, seconds in store.run(
        f"SELECT {columns}, count(*), sum(seconds) FROM listed WHERE {condition}"
        f" GROUP BY {columns}",
        *values,
    ):
        found[tuple(group)] = Total((), visits, seconds)
    for *group, direction, count in store.run(
        f"SELECT {columns}, direction, count(*) FROM crossings WHERE {condition}"
        f" GROUP BY {columns}, direction",
        *values,
    ):
        found[tuple(group)].crossings[direction] = count
    named = (replace(total, group=tuple(map(json.loads, group))) for group, total in found.items())
    return sorted(named, key=lambda total: total.group)


def totals_by_label(store: Store, selection: Selection | None = None) -> list[Total]:
    """The most sightings first, and Unknown last."""
    found = totals(store, "label", selection)
    return sorted(found, key=lambda one: (one.group == (UNKNOWN,), -one.visits, -one.seconds))


def days(store: Store) -> list[str]:
    """The latest first."""
    rows = store.run("SELECT DISTINCT day FROM listed ORDER BY day DESC")
    return [json.loads(day) for (day,) in rows]


def cameras(store: Store) -> list[str]:
    return sorted(json.loads(name) for (name,) in store.run("SELECT DISTINCT camera FROM links"))


def _listed_row(stored: StoredSighting, row: Sighting) -> tuple[object, ...]:
    record = {
        "row": vars(row),
        "stem": stored.identity.stem,
        "still": vars(stored.still),
        "spans": [(link.video.key, start, end) for link, start, end in stored.on_screen()],
        "recordings": stored.recordings(),
        "crossings": [(x.line, x.direction) for one in stored.members for x in one.crossings],
    }
    return (
        row.id,
        stored.identity.stem,
        stored.members[0].position,
        row.clock_start.timestamp() if row.clock_start else 0.0,
        *_group(row.clock_start, row.camera, row.label),
        row.duration,
        _as_json(record),
    )


def _listed(text: str) -> Listed:
    record = json.loads(text)
    row = record["row"]
    clocks = {name: _clock(row[name]) for name in ("clock_start", "clock_end")}
    return Listed(**record | {"row": Sighting(**row | clocks), "still": Picture(**record["still"])})


def _group(clock: datetime | None, camera: str, label: str) -> Iterator[str]:
    return map(json.dumps, (clock.date().isoformat() if clock else "", camera, label))


def _as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, default=datetime.isoformat)


def _clock(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None

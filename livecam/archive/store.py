"""What a folder of sightings remembers between runs: SQLite, with JSON and JPEGs in it."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import filelock

from livecam.archive import serialization
from livecam.archive.identities import Identity
from livecam.archive.videos import STORE_NAME, Part, Video
from livecam.errors import BusyError, OutputError, reason
from livecam.files.targets import explained
from livecam.machines.areas import Areas

FORMAT_VERSION = 2
WAIT_SECONDS = 30.0
"""For another thread or program that is changing the same things."""
LOCK_POLL_SECONDS = 0.005
AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that takes a list, which `keys_of` makes."""

# Texts are stored as JSON, since a file's name need not be valid Unicode.
_SCHEMA = """
TABLE videos (id TEXT PRIMARY KEY, record TEXT NOT NULL)
TABLE parts (key TEXT, number INTEGER, record TEXT NOT NULL, PRIMARY KEY (key, number))
TABLE stills (digest TEXT PRIMARY KEY, jpeg BLOB NOT NULL)
TABLE written (name TEXT PRIMARY KEY, record TEXT NOT NULL)
TABLE sightings (id TEXT PRIMARY KEY, record TEXT NOT NULL)
TABLE areas (id TEXT PRIMARY KEY, record TEXT NOT NULL)
TABLE notes (id TEXT PRIMARY KEY, record TEXT NOT NULL)
INDEX sightings_by_video ON sightings (json_extract(record, '$.video'))
INDEX sightings_by_stem ON sightings (json_extract(record, '$.stem'))
INDEX sightings_by_head ON sightings (json_extract(record, '$.merged_into'))
INDEX sightings_by_number ON sightings (CAST(id AS INTEGER))
"""
# These follow from the tables above; see `placing` and `listing`.
_DERIVED_SCHEMA = """
TABLE unplaced (change INTEGER PRIMARY KEY AUTOINCREMENT, video TEXT UNIQUE)
TABLE links (video TEXT PRIMARY KEY, chain TEXT, start REAL, camera TEXT, record TEXT)
TABLE placed (id INTEGER PRIMARY KEY, video TEXT, record TEXT)
TABLE pictured (video TEXT, digest TEXT, PRIMARY KEY (video, digest)) WITHOUT ROWID
TABLE unlisted (id INTEGER PRIMARY KEY)
TABLE listed (id INTEGER PRIMARY KEY, stem TEXT, position TEXT, time REAL, day, camera, label,
    seconds REAL, record TEXT)
TABLE crossings (sighting INTEGER, day, camera, label, direction, record TEXT)
TABLE clips (name TEXT, sighting INTEGER, is_kept INTEGER)
INDEX links_by_chain ON links (chain, start)
INDEX placed_by_video ON placed (video)
INDEX pictured_by_digest ON pictured (digest)
INDEX listed_by_stem ON listed (stem)
INDEX listed_by_position ON listed (position)
INDEX listed_by_time ON listed (time, id, day, camera, label)
INDEX listed_by_day ON listed (day, camera, label, seconds)
INDEX listed_by_label ON listed (label, camera, day, seconds)
INDEX crossings_by_sighting ON crossings (sighting)
INDEX crossings_by_day ON crossings (day, camera, label, direction)
INDEX crossings_by_label ON crossings (label, direction, camera, day)
INDEX clips_by_name ON clips (name)
INDEX clips_by_sighting ON clips (sighting)
"""


def keys_of(names: Iterable[object]) -> str:
    return json.dumps(list(map(json.dumps, names)))


class Store:
    """Each change is whole or absent after a kill. Threads and programs may share a store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / STORE_NAME
        self.was_migrated = False
        self.in_use: set[str] = set()
        """The files of the folder that another program kept from being brought up to date."""
        self._turn = threading.RLock()
        self._locks = {
            name: filelock.FileLock(folder / f".{name}.lock", thread_local=name != "footage")
            for name in ("footage", "sightings", "files", "clips")
        }
        with self._explained():
            self._database = sqlite3.connect(
                self._path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._upgrade()
        except BaseException:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._database.close()

    @contextmanager
    def lock(self, name: str, seconds: float = WAIT_SECONDS) -> Iterator[None]:
        """`footage` is held by the one run that adds videos, `files` by whoever writes the tables,
        `clips` by whoever cuts clips, and `sightings` by whoever changes ids, corrections or rows.
        Take `files` before `sightings`."""
        lock = self._locks[name]
        with explained(self.folder):
            try:
                lock.acquire(seconds, LOCK_POLL_SECONDS)
            except filelock.Timeout as error:
                raise BusyError(f"{self.folder} is in use by another run of livecam") from error
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._turn, self._explained():
            if self._database.in_transaction:
                yield
                return
            self._database.execute("BEGIN IMMEDIATE")
            with self._database:
                yield

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._turn, self._explained():
            return self._database.execute(statement, values).fetchall()

    def run_for_each(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        if rows := list(rows):
            with self.transaction():
                self._database.executemany(statement, rows)

    def videos(self, keys: Iterable[str] | None = None) -> dict[str, Video]:
        records = self._records("videos", keys)
        return {key: serialization.video_from_json(one) for key, one in records.items()}

    def save_video(self, video: Video) -> None:
        """Call it also after a change to its parts."""
        with self.transaction():
            self._save("videos", {video.key: asdict(video)})
            self.run("REPLACE INTO unplaced (video) VALUES (?)", json.dumps(video.key))

    def forget_video(self, key: str) -> None:
        with self.transaction():
            self.run("DELETE FROM videos WHERE id = ?", json.dumps(key))
            self.run("REPLACE INTO unplaced (video) VALUES (?)", json.dumps(key))

    def parts(self, scan: str) -> dict[int, Part]:
        rows = self.run("SELECT number, record FROM parts WHERE key = ? ORDER BY number", scan)
        return {number: serialization.part_from_json(json.loads(record)) for number, record in rows}

    def part_numbers(self, scan: str) -> set[int]:
        return {number for (number,) in self.run("SELECT number FROM parts WHERE key = ?", scan)}

    def save_part(self, video: Video, number: int, part: Part, jpegs: Mapping[str, bytes]) -> None:
        record = json.dumps(serialization.part_to_json(part))
        with self.transaction():
            self.run_for_each("INSERT OR IGNORE INTO stills VALUES (?, ?)", jpegs.items())
            self.run_for_each(
                "INSERT OR IGNORE INTO pictured VALUES (?, ?)",
                ((json.dumps(video.key), digest) for digest in jpegs),
            )
            self.run("REPLACE INTO parts VALUES (?, ?, ?)", video.wanted_scan, number, record)

    def forget_part(self, video: Video, number: int) -> None:
        self.run("DELETE FROM parts WHERE key = ? AND number = ?", video.wanted_scan, number)

    def identities(self, ids: Iterable[int] | None = None) -> dict[int, Identity]:
        return {id: Identity(**one) for id, one in sorted(self._records("sightings", ids).items())}

    def identities_with(self, field: str, values: Iterable[object]) -> dict[int, Identity]:
        """`field` is `video`, `stem` or `merged_into`."""
        query = f"SELECT record FROM sightings WHERE json_extract(record, '$.{field}') {AMONG}"
        found = (Identity(**json.loads(one)) for (one,) in self.run(query, json.dumps([*values])))
        return {identity.id: identity for identity in sorted(found, key=lambda one: one.id)}

    def last_id(self) -> int:
        return self.run("SELECT max(CAST(id AS INTEGER)) FROM sightings")[0][0] or 0

    def save_identities(self, identities: Iterable[Identity]) -> None:
        self._save("sightings", {identity.id: vars(identity) for identity in identities})

    def save_labels(self, labels: Mapping[int, str]) -> None:
        with self.lock("sightings"):
            self.run_for_each(
                "UPDATE sightings SET record = json_set(record, '$.label', json(?))"
                " WHERE id = ? AND json_extract(record, '$.label') != json_extract(?, '$')",
                ((json.dumps(text), str(id), json.dumps(text)) for id, text in labels.items()),
            )

    def areas(self) -> dict[str, Areas]:
        """By camera."""
        return {camera: Areas(**one) for camera, one in self._records("areas").items()}

    def save_areas(self, cameras: Iterable[str], areas: Areas) -> None:
        """Their sightings are counted again when they are next listed."""
        record = json.loads(json.dumps(asdict(areas)))
        with self.lock("sightings"), self.transaction():
            old = self._records("areas")
            changed = [name for name in set(cameras) if old.get(name, asdict(Areas())) != record]
            self._save("areas", dict.fromkeys(changed, record))
            self.run(
                "INSERT OR IGNORE INTO unlisted"
                f" SELECT id FROM links JOIN placed USING (video) WHERE camera {AMONG}",
                keys_of(changed),
            )

    def jpeg(self, digest: str) -> bytes | None:
        """None if a better one has just taken its place."""
        rows = self.run("SELECT jpeg FROM stills WHERE digest = ?", digest)
        return bytes(rows[0][0]) if rows else None

    def written(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The files of the folder that livecam made, each with a note on what it holds."""
        return self._records("written", names)

    def note_written(self, notes: Mapping[str, object]) -> None:
        """A note of None forgets the file."""
        self._save("written", notes)

    def note(self, name: str) -> Any:
        return self._records("notes", [name]).get(name)

    def save_note(self, name: str, note: object) -> None:
        self._save("notes", {name: note})

    def _upgrade(self) -> None:
        (version,) = self.run("PRAGMA user_version")[0]
        if version > FORMAT_VERSION:
            raise OutputError(f"{self._path} has format {version}; upgrade livecam")
        if self.run("SELECT 1 FROM sqlite_master WHERE name = 'unplaced'"):
            return
        with self.transaction():
            (version,) = self.run("PRAGMA user_version")[0]  # Another program may have been first.
            for line in (_SCHEMA + _DERIVED_SCHEMA).replace("\n ", " ").splitlines():
                if line:
                    self.run("CREATE {} IF NOT EXISTS {}".format(*line.split(" ", 1)))
            if version == 1:
                from livecam.archive.migration import migrate

                migrate(self._database)
            self.run("REPLACE INTO unplaced (video) SELECT id FROM videos")
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version == 1:
            self.run("VACUUM")  # Unused pages may still hold a password.
            self.was_migrated = True

    def _save(self, table: str, named: Mapping[Any, object]) -> None:
        rows = [(json.dumps(name), json.dumps(record)) for name, record in named.items()]
        key = "name" if table == "written" else "id"
        gone = [(name,) for name, record in rows if record == "null"]
        self.run_for_each(f"DELETE FROM {table} WHERE {key} = ?", gone)
        kept = (row for row in rows if row[1] != "null")
        self.run_for_each(f"REPLACE INTO {table} VALUES (?, ?)", kept)

    def _records(self, table: str, names: Iterable[object] | None = None) -> dict[Any, Any]:
        if names is None:
            rows = self.run(f"SELECT * FROM {table}")
        else:
            key = "name" if table == "written" else "id"
            rows = self.run(f"SELECT * FROM {table} WHERE {key} {AMONG}", keys_of(names))
        return {json.loads(name): json.loads(record) for name, record in rows}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise BusyError(f"{self.folder} is in use by another run of livecam") from error
            raise OutputError(f"cannot use {self._path}: {reason(error)}") from error

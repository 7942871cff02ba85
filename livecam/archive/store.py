"""What a folder of sightings remembers between runs: SQLite, with JSON and JPEGs in it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from livecam.archive import serialization
from livecam.archive.identities import Identity
from livecam.archive.videos import STORE_NAME, Part, Video
from livecam.errors import OutputError, reason
from livecam.machines.areas import Areas

FORMAT_VERSION = 2
_TABLES = (
    "videos (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "parts (key TEXT, number INTEGER, record TEXT NOT NULL, PRIMARY KEY (key, number))",
    "stills (digest TEXT PRIMARY KEY, jpeg BLOB NOT NULL)",
    "written (name TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "sightings (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "areas (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
)


class Store:
    """Each change is whole or absent after a kill. One run at a time may hold a store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / STORE_NAME
        self.was_migrated = False
        self.in_use: set[str] = set()
        """The files of the folder that another program kept from being brought up to date."""
        with self._explained():
            self._database = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
            try:
                self._database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; END;")
                (version,) = self._database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise OutputError(f"{self._path} has format {version}; upgrade livecam")
                self._upgrade(version)
            except BaseException:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def videos(self) -> dict[str, Video]:
        return {
            key: serialization.video_from_json(one) for key, one in self._records("videos").items()
        }

    def save_video(self, video: Video) -> None:
        self._save("videos", {video.key: asdict(video)})

    def forget_video(self, key: str) -> None:
        self._run("DELETE FROM videos WHERE id = ?", json.dumps(key))

    def parts(self, scan: str) -> dict[int, Part]:
        rows = self._run("SELECT number, record FROM parts WHERE key = ? ORDER BY number", scan)
        return {number: serialization.part_from_json(json.loads(record)) for number, record in rows}

    def part_numbers(self, scan: str) -> set[int]:
        return {number for (number,) in self._run("SELECT number FROM parts WHERE key = ?", scan)}

    def save_part(self, scan: str, number: int, part: Part, jpegs: Mapping[str, bytes]) -> None:
        with self._explained():
            self._database.executemany("INSERT OR IGNORE INTO stills VALUES (?, ?)", jpegs.items())
        record = json.dumps(serialization.part_to_json(part))
        self._run("REPLACE INTO parts VALUES (?, ?, ?)", scan, number, record)

    def identities(self) -> dict[int, Identity]:
        return {id: Identity(**one) for id, one in sorted(self._records("sightings").items())}

    def save_identities(self, identities: Iterable[Identity]) -> None:
        self._save("sightings", {identity.id: vars(identity) for identity in identities})

    def areas(self) -> dict[str, Areas]:
        """By camera."""
        return {camera: Areas(**one) for camera, one in self._records("areas").items()}

    def save_areas(self, cameras: Iterable[str], areas: Areas) -> None:
        self._save("areas", dict.fromkeys(cameras, asdict(areas)))

    def jpeg(self, digest: str) -> bytes:
        return bytes(self._run("SELECT jpeg FROM stills WHERE digest = ?", digest)[0][0])

    def written(self) -> dict[str, Any]:
        """The files of the folder that livecam made, each with a note on what it holds."""
        return self._records("written")

    def note_written(self, notes: Mapping[str, object]) -> None:
        """A note of None forgets the file."""
        self._save("written", notes)
        self._run("DELETE FROM written WHERE record = 'null'")

    def tidy(self) -> None:
        """Drop the parts of scans that have been replaced, and pictures that nothing shows."""
        scans = [scan for one in self.videos().values() for scan in (one.scan, one.wanted_scan)]
        listed = "SELECT value FROM json_each(?)"
        self._run(f"DELETE FROM parts WHERE key NOT IN ({listed})", json.dumps(scans))
        shown = " UNION ".join(
            f"SELECT tree.value FROM {table}, json_tree(record) AS tree WHERE tree.key = 'digest'"
            for table in ("parts", "sightings")
        )
        self._run(f"DELETE FROM stills WHERE digest NOT IN ({shown})")

    def _upgrade(self, version: int) -> None:
        with self._database:
            self._database.execute("BEGIN")
            for table in _TABLES:
                self._database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            if version == 1:
                from livecam.archive.migration import migrate

                migrate(self._database)
            self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version == 1:
            self._database.execute("VACUUM")  # Unused pages may still hold a password.
            self.was_migrated = True

    def _save(self, table: str, named: Mapping[Any, object]) -> None:
        rows = [(json.dumps(name), json.dumps(record)) for name, record in named.items()]
        with self._explained(), self._database:
            self._database.executemany(f"REPLACE INTO {table} VALUES (?, ?)", rows)

    def _records(self, table: str) -> dict[Any, Any]:
        # Names are JSON as well, since a file's need not be valid Unicode.
        rows = self._run(f"SELECT * FROM {table}")
        return {json.loads(name): json.loads(record) for name, record in rows}

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._explained(), self._database:
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise OutputError(f"{self.folder} is in use by another run of livecam") from error
            raise OutputError(f"cannot use {self._path}: {reason(error)}") from error

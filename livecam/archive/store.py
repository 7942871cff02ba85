"""What a folder of sightings remembers between runs: SQLite, with JSON and JPEGs in it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from livecam.archive.videos import Part, Video
from livecam.archive.visits import Visit
from livecam.errors import OutputError, reason

FORMAT_VERSION = 1
NAME = "scan.sqlite"
_SCHEMA = f"""
BEGIN;
CREATE TABLE videos (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE parts (key TEXT, number INTEGER, record TEXT NOT NULL, PRIMARY KEY (key, number));
CREATE TABLE stills (digest TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE written (name TEXT PRIMARY KEY, record TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """Each change is whole or absent after a kill. One run at a time may hold a store."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / NAME
        with self._explained():
            self._database = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
            try:
                self._database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; END;")
                (version,) = self._database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise OutputError(f"{self._path} has format {version}; upgrade livecam")
                if not version:
                    self._database.executescript(_SCHEMA)
            except BaseException:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def videos(self) -> dict[str, Video]:
        return {id: Video(**record) for id, record in self._records("videos").items()}

    def save_video(self, id: str, video: Video) -> None:
        self._run("REPLACE INTO videos VALUES (?, ?)", json.dumps(id), json.dumps(asdict(video)))

    def forget_video(self, id: str) -> None:
        self._run("DELETE FROM videos WHERE id = ?", json.dumps(id))

    def parts(self, key: str) -> dict[int, Part]:
        rows = self._run("SELECT number, record FROM parts WHERE key = ? ORDER BY number", key)
        records = {number: json.loads(record) for number, record in rows}
        return {
            number: Part(**{**record, "visits": list(map(Visit.from_dict, record["visits"]))})
            for number, record in records.items()
        }

    def save_part(self, key: str, number: int, part: Part, stills: Mapping[str, bytes]) -> None:
        with self._explained():
            self._database.executemany("INSERT OR IGNORE INTO stills VALUES (?, ?)", stills.items())
        self._run("REPLACE INTO parts VALUES (?, ?, ?)", key, number, json.dumps(asdict(part)))

    def still(self, digest: str) -> bytes:
        return bytes(self._run("SELECT jpeg FROM stills WHERE digest = ?", digest)[0][0])

    def written(self) -> dict[str, Any]:
        """The files of the folder that livecam made, each with a note on what it holds."""
        return self._records("written")

    def note_written(self, notes: Mapping[str, object]) -> None:
        """A note of None forgets the file."""
        with self._explained():
            rows = [(json.dumps(name), json.dumps(note)) for name, note in notes.items()]
            self._database.executemany("REPLACE INTO written VALUES (?, ?)", rows)
        self._run("DELETE FROM written WHERE record = 'null'")

    def keep_only(self, keys: Iterable[str]) -> None:
        """Drop the parts of other keys, and stills that no part shows."""
        listed = "SELECT value FROM json_each(?)"
        self._run(f"DELETE FROM parts WHERE key NOT IN ({listed})", json.dumps(list(keys)))
        self._run(
            "DELETE FROM stills WHERE digest NOT IN (SELECT json_extract(value, '$.still.digest')"
            " FROM parts, json_each(record, '$.visits'))"
        )

    def _records(self, table: str) -> dict[str, Any]:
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

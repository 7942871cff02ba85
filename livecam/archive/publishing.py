"""Writing a store's sightings into its folder: tables, stills and the report."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from livecam import boxes
from livecam.archive import store as stores
from livecam.archive.sightings import Archive, Entry, Sighting
from livecam.archive.store import Store
from livecam.images import fitted, resized, size_of
from livecam.reports.sightings import sightings_page
from livecam.sinks.pictures import jpeg_bytes
from livecam.sinks.table import csv_bytes
from livecam.sinks.target import Target, check_target, explained, make_folder, write_whole

TABLE, LIST, REPORT = "sightings.csv", "sightings.json", "report.html"
COLUMNS = (
    *("file", "start", "end", "brand", "kind", "confidence", "label", "best_guess", "moved"),
    *("duration", "clock_start", "clock_end", "time_zone", "last_file", "paint", "still", "clip"),
)
_THUMBNAIL = 420, 280

log = logging.getLogger(__name__)


@contextmanager
def open_folder(folder: Path, force: bool) -> Iterator[Store]:
    """A folder that livecam has used before is added to. In any other, nothing is replaced."""
    if not (folder / stores.NAME).exists():
        for name in (TABLE, LIST, REPORT):
            check_target(folder / name, force, [])
            with explained(folder / name):
                (folder / name).unlink(missing_ok=True)
    make_folder(folder)
    with Store(folder) as store:
        yield store


def clip_name(entry: Entry) -> str:
    return f"clips/{entry.name}.mp4"


def publish(store: Store, archive: Archive) -> list[Sighting]:
    written, folder = store.written(), store.folder
    sightings = [archive.sighting(e, _clip_of(e, folder, written)) for e in archive.entries]
    wanted = {TABLE, LIST, REPORT, *(sighting.clip for sighting in sightings)}
    for entry in archive.entries:
        wanted.update(_write_stills(store, entry, written))
    rows = [sighting.to_dict() for sighting in sightings]
    contents = {
        TABLE: csv_bytes(COLUMNS, map(_table_row, sightings)),
        LIST: json.dumps(rows, indent=1).encode() + b"\n",
        REPORT: sightings_page(archive, sightings, folder),
    }
    for name, content in contents.items():
        _replace_own(store, name, content, written.get(name, []))
    _remove_outdated(store, {name: note for name, note in written.items() if name not in wanted})
    return sightings


def _clip_of(entry: Entry, folder: Path, written: dict[str, Any]) -> str | None:
    name = entry.recording() or (clip_name(entry) if clip_name(entry) in written else None)
    return name if name and (folder / name).is_file() else None


def _table_row(sighting: Sighting) -> list[object]:
    row = {**vars(sighting), "paint": " ".join(sighting.paint), "time_zone": None}
    if (start := sighting.clock_start) and (end := sighting.clock_end):
        # Spreadsheets read no offset within a time.
        row["clock_start"], row["clock_end"] = (
            f"{time:%Y-%m-%d %H:%M:%S}" for time in (start, end)
        )
        row["time_zone"] = start.tzinfo and "UTC" + start.isoformat()[-6:]
    return [row[name] for name in COLUMNS]


def _write_stills(store: Store, entry: Entry, written: dict[str, Any]) -> tuple[str, str]:
    names = f"stills/{entry.name}.jpg", f"thumbnails/{entry.name}.jpg"
    still = entry.visit.still
    if not all(written.get(n) == still.digest and (store.folder / n).exists() for n in names):
        jpeg = store.still(still.digest)
        for name, content in zip(names, (jpeg, _thumbnail(jpeg, still.box)), strict=True):
            write_whole(store.folder / name, content)
        store.note_written(dict.fromkeys(names, still.digest))
    return names


def _thumbnail(jpeg: bytes, box: list[int]) -> bytes:
    image = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
    corners = np.array(box, float)
    reach = 0.62 * np.max(boxes.extent(corners)[:2] / _THUMBNAIL) * np.array(_THUMBNAIL)
    centre = np.clip(boxes.centre(corners), reach, np.maximum(size_of(image) - reach, reach))
    crop = boxes.cropped(image, np.concatenate([centre - reach, centre + reach]))
    small = resized(crop, min(size_of(crop), fitted(size_of(crop), _THUMBNAIL)))
    return jpeg_bytes(small)


def _replace_own(store: Store, name: str, content: bytes, own: list[str]) -> None:
    """A table that someone has edited since is moved aside, not replaced."""
    path = store.folder / name
    with explained(path):
        present = [hashlib.sha256(path.read_bytes()).hexdigest()] if path.exists() else []
        if present and present[0] not in own:
            aside = Target.fresh(store.folder, path.suffix, f"{path.stem}-edited").path
            path.replace(aside)
            log.warning("%s was edited, so it is kept as %s", path, aside.name)
    store.note_written({name: [*present, hashlib.sha256(content).hexdigest()]})
    write_whole(path, content)


def _remove_outdated(store: Store, outdated: dict[str, Any]) -> None:
    """A clip stays if it is all that is left of a video."""
    for name, note in outdated.items():
        sources = note["sources"] if isinstance(note, dict) else []
        if all(Path(source).exists() for source, *_ in sources):
            with suppress(OSError):
                (store.folder / name).unlink()
    store.note_written(dict.fromkeys(outdated))

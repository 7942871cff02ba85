"""Writing a store's sightings into its folder: tables, stills and the report."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from livecam.archive import corrections
from livecam.archive.clips import clip_name
from livecam.archive.counting import CrossingRow, day_rows
from livecam.archive.report import sightings_page
from livecam.archive.sightings import Archive, Sighting, StoredSighting
from livecam.archive.store import Store
from livecam.archive.videos import STORE_NAME
from livecam.errors import InUseError, SourceError
from livecam.files.spreadsheets import csv_bytes
from livecam.files.targets import (
    Target,
    check_target,
    explained,
    make_folder,
    move_over,
    write_whole,
)
from livecam.imaging import boxes
from livecam.imaging.images import decoded_jpeg, jpeg_bytes, shrunk, size_of
from livecam.options import PathLike

TABLE, LIST, REPORT = "sightings.csv", "sightings.json", "report.html"
CROSSINGS, DAYS = "crossings.csv", "days.csv"
COLUMNS = (
    *("file", "start", "end", "brand", "kind", "confidence", "label", "best_guess", "moved"),
    *("duration", "clock_start", "clock_end", "time_zone", "last_file", "paint", "still", "clip"),
    *("id", "camera", "make", "series", "zones", "corrected"),
)
_THUMBNAIL_SIZE = 420, 280

log = logging.getLogger(__name__)


@contextmanager
def open_folder(folder: Path, force: bool) -> Iterator[Store]:
    """A folder that livecam has used before is added to. In any other, nothing is replaced."""
    if not (folder / STORE_NAME).exists():
        for name in (TABLE, LIST, REPORT, CROSSINGS, DAYS):
            check_target(folder / name, force, [])
            with explained(folder / name):
                (folder / name).unlink(missing_ok=True)
    make_folder(folder)
    with Store(folder) as store:
        if store.written() and not store.identities():
            Archive(store)  # Format 1's tracks get their ids before a rescan replaces them.
        if take_edits(store) or store.was_migrated:
            publish(store, Archive(store))
        yield store


def open_existing(folder: PathLike) -> AbstractContextManager[Store]:
    if not Path(folder, STORE_NAME).is_file():
        raise SourceError(f"{folder} is no folder of sightings: it has no {STORE_NAME}")
    return open_folder(Path(os.path.abspath(folder)), force=False)


def rows_of(store: Store, archive: Archive) -> list[Sighting]:
    written = store.written()
    return [
        archive.sighting(one, _clip_of(one, store.folder, written)) for one in archive.sightings
    ]


def crossings_of(archive: Archive, sightings: list[Sighting]) -> list[CrossingRow]:
    pairs = zip(archive.sightings, sightings, strict=True)
    return [crossing for pair in pairs for crossing in archive.crossing_rows(*pair)]


def take_edits(store: Store) -> bool:
    """A table that someone has edited gives its labels, and is moved aside for all the rest."""
    path = store.folder / TABLE
    note = ""
    if not _is_edited(path, store.written().get(TABLE, [])):
        return False
    try:
        if count := corrections.take_labels(store, path):
            note = f"; labels taken from it as corrections: {count}"
    except SourceError as error:
        note = f"; no label was taken from it: {error}"
    with _unless_in_use(store, TABLE):
        _move_aside(path, note)
    return True


def publish(store: Store, archive: Archive) -> list[Sighting]:
    written = store.written()
    folder = store.folder
    sightings = rows_of(store, archive)
    wanted = {TABLE, LIST, REPORT, CROSSINGS, DAYS, *(sighting.clip for sighting in sightings)}
    for stored in archive.sightings:
        wanted.update(_write_stills(store, stored, written))
    rows = [sighting.to_dict() for sighting in sightings]
    crossings = crossings_of(archive, sightings)
    visits = ((one.clock_start, one.camera, one.label, one.duration) for one in sightings)
    day_columns = "day", "camera", "label", "visits", "in", "out", "seconds"
    contents = {
        CROSSINGS: csv_bytes(
            [one.name for one in fields(CrossingRow)], map(_crossing_row, crossings)
        ),
        DAYS: csv_bytes(day_columns, day_rows(visits, crossings)),
        TABLE: csv_bytes(COLUMNS, map(_table_row, sightings)),
        LIST: json.dumps(rows, indent=1).encode() + b"\n",
        REPORT: sightings_page(archive, sightings, folder),
    }
    for name, content in contents.items():
        with _unless_in_use(store, name):
            _replace_own(store, name, content, written.get(name, []))
    if TABLE not in store.in_use:  # Edits are told from the labels that the table really has.
        labels = ((archive.identities[one.id], one.label) for one in sightings)
        store.save_identities(replace(x, label=label) for x, label in labels if x.label != label)
    outdated = {name: note for name, note in written.items() if name not in wanted}
    _remove_outdated(store, archive, outdated)
    store.tidy()
    return sightings


@contextmanager
def _unless_in_use(store: Store, name: str) -> Iterator[None]:
    """A file that is open elsewhere is left for the next time."""
    try:
        yield
    except InUseError:
        if name not in store.in_use:
            then = "it is brought up to date once it is closed, by this run or the next"
            log.warning("%s is open in another program; %s", store.folder / name, then)
        store.in_use.add(name)
    else:
        store.in_use.discard(name)


def _clip_of(stored: StoredSighting, folder: Path, written: dict[str, Any]) -> str | None:
    name = clip_name(stored) if clip_name(stored) in written else stored.recording()
    return name if name and (folder / name).is_file() else None


def _crossing_row(crossing: CrossingRow) -> list[object]:
    clock = crossing.clock and f"{crossing.clock:%Y-%m-%d %H:%M:%S}"
    return list((vars(crossing) | {"clock": clock}).values())


def _table_row(sighting: Sighting) -> list[object]:
    row = {**vars(sighting), "paint": " ".join(sighting.paint), "time_zone": None}
    row["zones"] = "; ".join(sighting.zones)
    if (start := sighting.clock_start) and (end := sighting.clock_end):
        # Spreadsheets read no offset within a time.
        row["clock_start"], row["clock_end"] = (
            f"{time:%Y-%m-%d %H:%M:%S}" for time in (start, end)
        )
        row["time_zone"] = start.tzinfo and "UTC" + start.isoformat()[-6:]
    return [row[name] for name in COLUMNS]


def _write_stills(store: Store, stored: StoredSighting, written: dict[str, Any]) -> tuple[str, str]:
    names = f"stills/{stored.identity.stem}.jpg", f"thumbnails/{stored.identity.stem}.jpg"
    still = stored.still
    if not all(written.get(n) == still.digest and (store.folder / n).exists() for n in names):
        jpeg = store.jpeg(still.digest)
        for name, content in zip(names, (jpeg, _thumbnail(jpeg, still.box)), strict=True):
            with _unless_in_use(store, name):
                write_whole(store.folder / name, content)
                store.note_written({name: still.digest})
    return names


def _thumbnail(jpeg: bytes, box: list[float]) -> bytes:
    image = decoded_jpeg(jpeg)
    corners = np.array(box, float)
    reach = 0.62 * np.max(boxes.extent(corners)[:2] / _THUMBNAIL_SIZE) * np.array(_THUMBNAIL_SIZE)
    centre = np.clip(boxes.centre(corners), reach, np.maximum(size_of(image) - reach, reach))
    crop = boxes.cropped(image, np.concatenate([centre - reach, centre + reach]))
    return jpeg_bytes(shrunk(crop, _THUMBNAIL_SIZE))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_edited(path: Path, own: list[str]) -> bool:
    with explained(path):
        return path.exists() and _digest(path.read_bytes()) not in own


def _move_aside(path: Path, note: str = "") -> None:
    aside = Target.fresh(path.parent, path.suffix, f"{path.stem}-edited").path
    with explained(path):
        try:
            move_over(path, aside)
        except InUseError:
            aside.unlink()
            raise
    log.warning("%s was edited, so it is kept as %s%s", path, aside.name, note)


def _replace_own(store: Store, name: str, content: bytes, own: list[str]) -> None:
    """Both the old content and the new count as ours, in case of a kill in between."""
    path = store.folder / name
    if _is_edited(path, own):
        _move_aside(path)
    with explained(path):
        present = [_digest(path.read_bytes())] if path.exists() else []
    store.note_written({name: [*present, _digest(content)]})
    write_whole(path, content)


def _remove_outdated(store: Store, archive: Archive, outdated: dict[str, Any]) -> None:
    """A clip stays, and stays known, if it is all that is left of a video."""
    removed = []
    for name, note in outdated.items():
        keys = [key for key, *_ in note["sources"]] if isinstance(note, dict) else []
        sources = map(archive.videos.get, keys)
        if all(video and video.is_at_hand for video in sources):
            removed.append(name)
            with suppress(OSError):
                (store.folder / name).unlink()
    store.note_written(dict.fromkeys(removed))

"""Writing a store's sightings into its folder: tables, stills and the report."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from livecam.archive import corrections, listing
from livecam.archive.counting import CrossingRow
from livecam.archive.listing import Listed
from livecam.archive.report import sightings_page
from livecam.archive.sightings import Problem, Sighting
from livecam.archive.store import Store
from livecam.archive.videos import STORE_NAME
from livecam.errors import InUseError, SourceError
from livecam.files.spreadsheets import write_csv
from livecam.files.targets import (
    Target,
    check_target,
    explained,
    make_folder,
    move_over,
    replacing,
    write_whole,
)
from livecam.imaging import boxes
from livecam.imaging.images import decoded_jpeg, jpeg_bytes, shrunk, size_of
from livecam.machines.areas import IN, OUT
from livecam.options import PathLike

TABLE, LIST, REPORT = "sightings.csv", "sightings.json", "report.html"
CROSSINGS, DAYS = "crossings.csv", "days.csv"
COLUMNS = (
    *("file", "start", "end", "brand", "kind", "confidence", "label", "best_guess", "moved"),
    *("duration", "clock_start", "clock_end", "time_zone", "last_file", "paint", "still", "clip"),
    *("id", "camera", "make", "series", "zones", "corrected"),
)
_DAY_COLUMNS = "day", "camera", "label", "visits", "in", "out", "seconds"
_THUMBNAIL_SIZE = 420, 280

log = logging.getLogger(__name__)


@contextmanager
def open_folder(folder: Path, force: bool) -> Iterator[Store]:
    """For the one run that adds footage. A folder that livecam has used before is added to. In any
    other, nothing is replaced."""
    if not (folder / STORE_NAME).exists():
        for name in (TABLE, LIST, REPORT, CROSSINGS, DAYS):
            check_target(folder / name, force, [])
            with explained(folder / name):
                (folder / name).unlink(missing_ok=True)
    make_folder(folder)
    with Store(folder) as store, store.lock("footage", seconds=2):
        _catch_up(store)
        yield store


@contextmanager
def open_existing(folder: PathLike) -> Iterator[Store]:
    """Another run may be adding to it meanwhile."""
    if not Path(folder, STORE_NAME).is_file():
        raise SourceError(f"{folder} is not a folder of sightings: it has no {STORE_NAME}")
    with Store(Path(os.path.abspath(folder))) as store:
        _catch_up(store)
        listing.bring_up_to_date(store)
        yield store


def _catch_up(store: Store) -> None:
    if not store.last_id() and store.written():
        listing.bring_up_to_date(store)  # Format 1's tracks get ids before a rescan replaces them.
    if take_edits(store) or store.was_migrated:
        listing.bring_up_to_date(store)
        publish(store)


def rows_of(store: Store) -> list[Sighting]:
    return list(_all_rows(store))


def with_clips(store: Store, listed: Sequence[Listed]) -> Iterator[Sighting]:
    """The rows, each with its clip if that is there."""
    for one, clip in zip(listed, listing.clips_of(store, listed), strict=True):
        is_there = clip and os.path.isfile(os.path.join(store.folder, clip))
        yield replace(one.row, clip=clip) if is_there else one.row


def take_edits(store: Store) -> bool:
    """A table that someone has edited gives its labels, and is moved aside for all the rest."""
    path = store.folder / TABLE
    if not _is_edited(store, TABLE):
        return False
    with store.lock("files"):
        if not _is_edited(store, TABLE):  # Another run was just writing it.
            return False
        note = ""
        try:
            if count := corrections.take_labels(store, path):
                note = f"; labels taken from it as corrections: {count}"
        except SourceError as error:
            note = f"; no label was taken from it: {error}"
        with _unless_in_use(store, TABLE):
            _move_aside(path, note)
    return True


def publish(store: Store, more_problems: Sequence[Problem] = ()) -> None:
    """Of the rows as they are listed."""
    with store.lock("files"):
        for batch in listing.in_table_order(store):
            _write_stills(store, batch)
        for name, write in (
            (CROSSINGS, _write_crossings),
            (DAYS, _write_days),
            (LIST, _write_list),
        ):
            with _unless_in_use(store, name), _own_file(store, name) as file:
                write(store, file)
        with _unless_in_use(store, TABLE):
            with _own_file(store, TABLE) as file:
                labels = _write_table(store, file)
            store.save_labels(labels)  # Edits are told from the labels that the table really has.
        with _unless_in_use(store, REPORT), _own_file(store, REPORT) as file:
            file.write(sightings_page(store, more_problems))
        _remove_outdated(store)


def thumbnail(jpeg: bytes, box: list[float]) -> bytes:
    image = decoded_jpeg(jpeg)
    corners = np.array(box, float)
    reach = 0.62 * np.max(boxes.extent(corners)[:2] / _THUMBNAIL_SIZE) * np.array(_THUMBNAIL_SIZE)
    centre = np.clip(boxes.centre(corners), reach, np.maximum(size_of(image) - reach, reach))
    crop = boxes.cropped(image, np.concatenate([centre - reach, centre + reach]))
    return jpeg_bytes(shrunk(crop, _THUMBNAIL_SIZE))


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


def _all_rows(store: Store) -> Iterator[Sighting]:
    for batch in listing.in_table_order(store):
        yield from with_clips(store, batch)


def _write_crossings(store: Store, file: BinaryIO) -> None:
    columns = [one.name for one in fields(CrossingRow)]
    write_csv(file, columns, map(_crossing_row, listing.crossings(store)))


def _write_days(store: Store, file: BinaryIO) -> None:
    rows = (
        [*one.group, one.visits, one.crossings[IN], one.crossings[OUT], round(one.seconds, 2)]
        for one in listing.totals(store, "day, camera, label")
    )
    write_csv(file, _DAY_COLUMNS, rows)


def _write_list(store: Store, file: BinaryIO) -> None:
    file.write(b"[")
    for number, row in enumerate(_all_rows(store)):
        file.write((b",\n" if number else b"\n") + json.dumps(row.to_dict()).encode())
    file.write(b"\n]\n")


def _write_table(store: Store, file: BinaryIO) -> dict[int, str]:
    """Returns the label of each id."""
    labels = {}

    def rows() -> Iterator[list[object]]:
        for row in _all_rows(store):
            labels[row.id] = row.label
            yield _table_row(row)

    write_csv(file, COLUMNS, rows())
    return labels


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


def _write_stills(store: Store, batch: list[Listed]) -> None:
    written = store.written(name for one in batch for name in (one.row.still, one.thumbnail))
    notes = {}
    for one in batch:
        names = one.row.still, one.thumbnail
        is_current = all(
            written.get(name) == one.still.digest and os.path.exists(f"{store.folder}/{name}")
            for name in names
        )
        if not is_current and (jpeg := store.jpeg(one.still.digest)):
            for name, content in zip(names, (jpeg, thumbnail(jpeg, one.still.box)), strict=True):
                with _unless_in_use(store, name):
                    write_whole(store.folder / name, content)
                    notes[name] = one.still.digest
    store.note_written(notes)


def _digest_of(path: Path) -> str | None:
    with explained(path), suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_edited(store: Store, name: str) -> bool:
    return _digest_of(store.folder / name) not in (None, *store.written([name]).get(name, []))


def _move_aside(path: Path, note: str = "") -> None:
    aside = Target.fresh(path.parent, path.suffix, f"{path.stem}-edited").path
    with explained(path):
        try:
            move_over(path, aside)
        except InUseError:
            aside.unlink()
            raise
    log.warning("%s was edited, so it is kept as %s%s", path, aside.name, note)


@contextmanager
def _own_file(store: Store, name: str) -> Iterator[BinaryIO]:
    """Both the old content and the new count as ours, in case of a kill in between."""
    path = store.folder / name
    with replacing(path) as file:
        yield file
        file.flush()
        digest = _digest_of(Path(file.name))
        os.fsync(file.fileno())  # Or a power cut would leave an empty table, which looks edited.
        if name == TABLE:
            take_edits(store)
        if _is_edited(store, name):
            _move_aside(path)
        store.note_written({name: [_digest_of(path), digest]})


def _remove_outdated(store: Store) -> None:
    """The stills and clips of sightings that are gone. A clip stays, and stays known, if it is
    all that is left of a video."""
    stems = {stem for (stem,) in store.run("SELECT stem FROM listed")}
    names = (json.loads(name) for (name,) in store.run("SELECT name FROM written"))
    outdated = (
        x for x in names if "/" in x and x.partition("/")[2].rpartition(".")[0] not in stems
    )
    removed = []
    for name, note in store.written(outdated).items():
        keys = {key for key, *_ in note["sources"]} if isinstance(note, dict) else set()
        videos = store.videos(keys)
        if all(key in videos and videos[key].is_at_hand for key in keys):
            removed.append(name)
            with suppress(OSError):
                (store.folder / name).unlink()
    store.note_written(dict.fromkeys(removed))

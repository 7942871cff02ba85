"""Renaming, deleting, merging and starring sightings: by a call, or by editing the table."""

import json
import logging
from dataclasses import replace
from pathlib import Path

from livecam.archive import listing, serialization
from livecam.archive.identities import Identity
from livecam.archive.sightings import Archive
from livecam.archive.store import Store
from livecam.errors import SourceError, UsageError
from livecam.files.spreadsheets import cell_text

log = logging.getLogger(__name__)


def tidied(name: str) -> str:
    """Spreadsheets and pasted text bring spaces that nobody sees."""
    return " ".join(name.split())


def apply(
    store: Store, id: int, name: str | None = None, delete: bool = False, merge: int | None = None
) -> int:
    """Returns the id of the sighting that was changed. Unless it is to be deleted, a deleted one
    comes back."""
    with store.lock("sightings"):
        archive = Archive(store, [id] if merge is None else [id, merge])
        head = _corrected(archive, _head(archive, id))
        changed = [replace(head, name=name or head.name, deleted=delete)]
        if merge is not None:
            other = _corrected(archive, _head(archive, merge))
            if other.id == head.id:
                raise UsageError(f"{id} and {merge} are one sighting already")
            if head.deleted or other.deleted:
                gone = head.id if head.deleted else other.id
                raise UsageError(f"sighting {gone} is deleted; give it a name to bring it back")
            changed.append(replace(other, merged_into=head.id))
        _save(store, changed)
    return head.id


def star(store: Store, id: int, starred: bool) -> None:
    with store.lock("sightings"):
        archive = Archive(store, [id])
        _head(archive, id)
        _save(store, [replace(one, starred=starred) for one in archive.identities.values()])


def _save(store: Store, changed: list[Identity]) -> None:
    with store.transaction():
        store.save_identities(changed)
        listing.list_again(store, [identity.id for identity in changed])


def _head(archive: Archive, id: int) -> int:
    if id not in archive.placed:
        raise UsageError(f"there is no sighting {id}; the table has a column `id`")
    return archive.head_of(id)


def _corrected(archive: Archive, id: int) -> Identity:
    """From now on it keeps its track, whatever a later scan finds."""
    identity, placed = archive.identities[id], archive.placed[id]
    if identity.kept:
        return identity
    return replace(
        identity, kept=serialization.track_to_json(placed.track.shifted(-placed.home.offset))
    )


def take_labels(store: Store, table_path: Path) -> int:
    """Applies the labels that differ from those last written, and returns how many did."""
    from livecam.files.tables import read_table

    table = read_table(table_path, needed=["label"])
    column = next((name for name in ("id", "still") if name in table), None)
    if column is None:
        raise SourceError(f"{table_path} has lost its column id")
    placed = {id for (id,) in store.run("SELECT id FROM placed")}
    by_key = {
        key: (id, json.loads(label))
        for id, stem, label in store.run(
            "SELECT CAST(id AS INTEGER), json_extract(record, '$.stem'),"
            " json_quote(json_extract(record, '$.label')) FROM sightings"
        )
        for key in (str(id), f"stills/{stem}.jpg")
    }
    names: dict[int, str] = {}
    rows = zip(table.texts(column, needed=False), table.texts("label", needed=False), strict=True)
    for index, (key, cell) in enumerate(rows):
        id, old_label = by_key.get(key.removesuffix(".0"), (0, ""))
        label = tidied(cell_text(cell))
        if not id and label:
            raise table.fault(index, column, "is no sighting's")
        if id not in placed or label in ("", tidied(old_label)):
            continue
        if names.setdefault(id, label) != label:
            raise table.fault(index, "label", f"is a second name for sighting {id}")
    for id, name in names.items():
        apply(store, id, name)
    store.save_labels(names)
    return len(names)

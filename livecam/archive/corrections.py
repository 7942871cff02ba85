"""Renaming, deleting and merging sightings: by a call, or by editing the table."""

import logging
from dataclasses import replace
from pathlib import Path

from livecam.archive import serialization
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
    store: Store,
    archive: Archive,
    id: int,
    name: str | None = None,
    delete: bool = False,
    merge: int | None = None,
) -> int:
    """Returns the id of the sighting that was changed. A name brings a deleted one back."""
    head = _corrected(archive, _head(archive, id))
    changed = []
    if merge is not None:
        other = _corrected(archive, _head(archive, merge))
        if other.id == head.id:
            raise UsageError(f"{id} and {merge} are one sighting already")
        if head.deleted or other.deleted:
            gone = head.id if head.deleted else other.id
            raise UsageError(f"sighting {gone} is deleted; give it a name to bring it back")
        changed.append(replace(other, merged_into=head.id))
    changed.append(replace(head, name=name or head.name, deleted=delete))
    store.save_identities(changed)
    archive.identities |= {identity.id: identity for identity in changed}
    return head.id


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
    archive = Archive(store)
    column = next((name for name in ("id", "still") if name in table), None)
    if column is None:
        raise SourceError(f"{table_path} has lost its column id")
    by_key = {str(one.id): one for one in archive.identities.values()}
    by_key |= {f"stills/{one.stem}.jpg": one for one in archive.identities.values()}
    names: dict[int, str] = {}
    rows = zip(table.texts(column, needed=False), table.texts("label", needed=False), strict=True)
    for index, (key, cell) in enumerate(rows):
        identity = by_key.get(key.removesuffix(".0"))
        label = tidied(cell_text(cell))
        if identity is None and label:
            raise table.fault(index, column, "is no sighting's")
        if not identity or identity.id not in archive.placed:
            continue
        if label in ("", tidied(identity.label)):
            continue
        if names.setdefault(identity.id, label) != label:
            raise table.fault(index, "label", f"is a second name for sighting {identity.id}")
    for id, name in names.items():
        apply(store, archive, id, name)
        archive.identities[id] = replace(archive.identities[id], label=name)
        store.save_identities([archive.identities[id]])
    return len(names)

"""What the report and the served page show of a sighting, and the colour of each name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import quote

from livecam.archive import listing
from livecam.archive.listing import Listed
from livecam.archive.sightings import Sighting
from livecam.archive.store import Store
from livecam.imaging.images import NO_CATEGORY
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.namer import UNKNOWN
from livecam.urls import without_scheme

# Makes that share a colour's name are told apart by their own shades of it.
_SHADES = {
    "john-deere": "#2f7d2a",
    "fendt": "#6b9440",
    "deutz-fahr": "#5cc12f",
    "claas": "#b0c61b",
    "case-ih": "#a3151f",
    "massey-ferguson": "#e0262d",
    "new-holland": "#1c57b8",
    "kubota": "#f0621a",
}
_PAINTS = {
    **{"red": "#c9302c", "orange": "#ee8420", "yellow": "#e8c010", "lime": "#9cc42a"},
    **{"green": "#2e8b57", "blue": "#3577d4", "white": "#d5d2c6", "grey": "#626a72"},
    "black": "#24282c",
}
# A clip that shows several sightings is played from this long before each.
_LEAD_SECONDS = 3.0


@dataclass(frozen=True)
class Clip:
    address: str
    clock: datetime | None = None
    """At its start, if it was recorded live."""
    is_missing: bool = False


@dataclass(frozen=True)
class Card:
    listed: Listed
    clips: list[Clip]

    @property
    def row(self) -> Sighting:
        return self.listed.row

    @property
    def camera(self) -> str:
        return without_scheme(self.row.camera)

    @property
    def title(self) -> str:
        row = self.row
        return f"{row.label} {row.series}" if row.series and row.brand == row.make else row.label


def cards_of(store: Store, listed: Sequence[Listed]) -> list[Card]:
    def clip(name: str, start: str = "", clock: datetime | None = None) -> Clip:
        is_there = os.path.isfile(os.path.join(store.folder, name))
        return Clip(quote(name) + start, clock, not is_there)

    cards = []
    for one, best in zip(listed, listing.clips_of(store, listed), strict=True):
        clips = [clip(best)] if best == one.own_clip else []
        for name, start, _ in [] if clips else one.recordings:
            into = one.row.start - start
            place = f"#t={into - _LEAD_SECONDS:.1f}" if into > 2 * _LEAD_SECONDS else ""
            clock = one.row.clock_start and one.row.clock_start - timedelta(seconds=into)
            clips.append(clip(name, place, clock))
        cards.append(Card(one, clips))
    return cards


def colors_by_label(store: Store) -> dict[str, str]:
    """A make has the colour of its paint, and a name of the user's own that of its machine."""
    return {one.row.label: _color_of(one.row) for one in listing.first_with_each_label(store)}


def _color_of(row: Sighting) -> str:
    if row.label == UNKNOWN:
        return NO_CATEGORY
    make = built_in_catalogue().makes.get(row.make or "")
    if make and make.liveries:
        usual = make.liveries.get("tractor") or next(iter(make.liveries.values()))
        return _SHADES.get(row.make or "") or _PAINTS[usual[0][0]]
    return row.paint[0] if row.paint else NO_CATEGORY

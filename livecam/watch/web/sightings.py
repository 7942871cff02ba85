"""What the page of sightings shows, for the filters in its address."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from livecam.archive import listing
from livecam.archive.cards import Card, cards_of, colors_by_label
from livecam.archive.listing import Listed, Selection
from livecam.archive.store import Store
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.namer import UNKNOWN

SIGHTINGS_PER_PAGE = 30
ALL_DAYS, NO_CLOCK = "all", "none"
_MOST_SUGGESTED_NAMES = 6


def address_of(listed: Listed, name: str) -> str:
    """Of its still or its thumbnail."""
    return f"/{quote(name)}?digest={listed.still.digest}"


def page_values(
    store: Store, query: Mapping[str, str], cameras: dict[str, str], today: str | None
) -> dict[str, Any]:
    """`cameras` has each name by the way in which it is shown. Without a day in the address, it is
    `today`, or else the latest."""
    days = [day or NO_CLOCK for day in listing.days(store)]
    day = query.get("day") or today or (days[0] if days and NO_CLOCK not in days else ALL_DAYS)
    camera, label = query.get("camera") or None, query.get("name") or None
    selection = Selection(
        {ALL_DAYS: None, NO_CLOCK: ""}.get(day, day), camera and cameras.get(camera, camera), label
    )
    totals = listing.totals_by_label(store, selection)
    count = sum(total.visits for total in totals)
    last_page = max(1, -(-count // SIGHTINGS_PER_PAGE))
    number = min(max(1, _number(query.get("page"))), last_page)
    # One more, which the last on the page can be merged with.
    skipped = (number - 1) * SIGHTINGS_PER_PAGE
    cards = cards_of(store, listing.newest_first(store, selection, SIGHTINGS_PER_PAGE + 1, skipped))
    colors = colors_by_label(store)
    makes = [make.name for make in built_in_catalogue().makes.values()]
    own_names = [name for name in colors if name != UNKNOWN and name not in makes]

    def link(page: int) -> str | None:
        chosen = {"day": day, "camera": camera or "", "name": label or "", "page": page}
        return f"/?{urlencode(chosen)}" if 1 <= page <= last_page else None

    return {
        "day": day,
        "today": today,
        "days": sorted({*days, day, today or day} - {ALL_DAYS}, reverse=True),
        "camera": camera,
        "cameras": list(dict.fromkeys([*cameras, *filter(None, [camera])])),
        "label": label,
        "labels": sorted({*colors, *filter(None, [label])}, key=str.casefold),
        "totals": totals,
        "count": count,
        "colors": colors,
        "cards": cards[:SIGHTINGS_PER_PAGE],
        "earlier": _earlier(cards),
        "address_of": address_of,
        "own_names": own_names[-_MOST_SUGGESTED_NAMES:],
        "all_names": [*own_names, *sorted(makes), UNKNOWN],
        "newer": link(number - 1),
        "older": link(number + 1),
        "deleted": _number(query.get("undo")),
    }


def _earlier(cards: list[Card]) -> dict[int, Card]:
    """For each id, the sighting before it at the same camera."""
    found: dict[int, Card] = {}
    last: dict[str, Card] = {}
    for card in reversed(cards):
        if card.camera in last:
            found[card.row.id] = last[card.camera]
        last[card.camera] = card
    return found


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0

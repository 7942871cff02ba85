"""`report.html`: the copy of a folder's page that needs no server."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from livecam.archive import listing, placing
from livecam.archive.cards import Card, cards_of, colors_by_label
from livecam.archive.listing import Listed, Selection
from livecam.archive.sightings import Problem, stored_links
from livecam.archive.store import AMONG, Store, keys_of
from livecam.archive.timelines import timelines_of
from livecam.archive.videos import Video
from livecam.reports.pages import page

MOST_CARDS = 2000
"""A browser is slow with more."""


def sightings_page(store: Store, more_problems: Sequence[Problem]) -> bytes:
    totals = listing.totals_by_label(store)
    count = sum(total.visits for total in totals)
    listed: list[Listed]
    if count > MOST_CARDS:
        listed = listing.newest_first(store, Selection(), MOST_CARDS)[::-1]
        shown = keys_of({span[0] for one in listed for span in one.spans})
        links = stored_links(store, f"video {AMONG}", shown)
    else:
        listed = [one for batch in listing.in_table_order(store) for one in batch]
        links = stored_links(store)
    videos = {link.video.key: link.video for link in links}
    cards = cards_of(store, listed)
    return page(
        "sightings.html",
        count=count,
        cards=cards,
        places={card.row.id: _place_in_video(card, videos, store.folder) for card in cards},
        totals=[total for total in totals if total.visits],
        colors=colors_by_label(store),
        timelines=timelines_of(links, listed),
        problems=[*placing.problems(store), *more_problems],
    )


def _place_in_video(card: Card, videos: dict[str, Video], folder: Path) -> str | None:
    video = videos.get(card.listed.spans[0][0]) if card.listed.spans else None
    if video is None or video.root is None:
        return None
    with suppress(OSError, ValueError):  # It is gone, or on another drive.
        if os.path.getsize(video.path) == video.size:  # Another may have taken its name.
            path = Path(os.path.relpath(video.path, folder)).as_posix()
            return f"{quote(os.fsencode(path))}#t={max(0, card.row.start - 2):.1f}"
    return None

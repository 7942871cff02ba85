"""The report of a scan."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from livecam.images import NO_CATEGORY, category_color
from livecam.reports.pages import page

if TYPE_CHECKING:
    from livecam.archive.sightings import Archive, Entry, Sighting


@dataclass
class _Brand:
    number: int = 0
    color: str = NO_CATEGORY
    visits: int = 0
    seconds: float = 0.0


@dataclass
class _Timeline:
    name: str
    length: float
    clock: str
    outages: list[tuple[float, float]]
    bars: list[tuple[int, float, float, int]] = field(default_factory=list)
    """A sighting's number, its start and end here, and its lane."""
    lane_ends: list[float] = field(default_factory=list)

    def add(self, number: int, start: float, end: float) -> None:
        free = (lane for lane, taken in enumerate(self.lane_ends) if taken <= start)
        lane = next(free, len(self.lane_ends))
        self.lane_ends[lane : lane + 1] = [end]
        self.bars.append((number, start, end, lane))


def timecode(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def sightings_page(archive: "Archive", sightings: Sequence["Sighting"], folder: Path) -> bytes:
    timelines = {
        link: _Timeline(
            archive.name_of(link.video),
            max(link.length, 1e-3),
            f"{began:%Y-%m-%d %H:%M:%S}" if (began := link.clock_at(0)) else "",
            _outages(link.pictured),
        )
        for chain in archive.chains
        for link in chain.links
    }
    for number, entry in enumerate(archive.entries):
        for link, start, end in entry.on_screen():
            timelines[link].add(number, start, end)
    pairs = zip(archive.entries, sightings, strict=True)
    return page(
        "sightings.html",
        sightings=sightings,
        links=[_link(entry, sighting, folder) for entry, sighting in pairs],
        brands=_brands(sightings),
        timelines=list(timelines.values()),
        problems=archive.problems,
        timecode=timecode,
    )


def _outages(pictured: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(before[1], after[0]) for before, after in pairwise(pictured)]


def _brands(sightings: Sequence["Sighting"]) -> dict[str, _Brand]:
    """Longest on screen first, and Unknown last."""
    brands: dict[str, _Brand] = defaultdict(_Brand)
    for sighting in sightings:
        brands[sighting.label].visits += 1
        brands[sighting.label].seconds += sighting.duration
    order = sorted(brands, key=lambda label: (label == "Unknown", -brands[label].seconds, label))
    for number, label in enumerate(order):
        brands[label].number = number
        if label != "Unknown":
            brands[label].color = category_color(number)
    return {label: brands[label] for label in order}


def _link(entry: "Entry", sighting: "Sighting", folder: Path) -> str | None:
    """To its clip, or else into its video."""
    video = entry.members[0].home.video
    if sighting.clip:
        return quote(sighting.clip)
    # Another card's video may have taken its name.
    if video.root and os.path.isfile(video.path) and os.path.getsize(video.path) == video.size:
        with suppress(ValueError):  # On another drive.
            path = Path(os.path.relpath(video.path, folder)).as_posix()
            return f"{quote(os.fsencode(path))}#t={max(0, sighting.start - 2):.1f}"
    return None

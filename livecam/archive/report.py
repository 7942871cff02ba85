"""The report of a scan."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from livecam.archive.sightings import Archive, Sighting, StoredSighting, Total, totals_by_label
from livecam.imaging.images import NO_CATEGORY, category_color
from livecam.machines.brands.namer import UNKNOWN
from livecam.reports.pages import page
from livecam.runtime.text import timecode


@dataclass(frozen=True)
class _Brand:
    number: int
    color: str
    total: Total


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


def sightings_page(archive: Archive, sightings: Sequence[Sighting], folder: Path) -> bytes:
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
    for number, stored in enumerate(archive.sightings):
        for link, start, end in stored.on_screen():
            timelines[link].add(number, start, end)
    pairs = zip(archive.sightings, sightings, strict=True)
    return page(
        "sightings.html",
        sightings=sightings,
        links=[_link(stored, sighting, folder) for stored, sighting in pairs],
        brands=_brands(sightings),
        timelines=list(timelines.values()),
        problems=archive.problems,
        timecode=timecode,
    )


def _outages(pictured: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(before[1], after[0]) for before, after in pairwise(pictured)]


def _brands(sightings: Sequence[Sighting]) -> dict[str, _Brand]:
    brands = {}
    for number, total in enumerate(totals_by_label(sightings)):
        color = NO_CATEGORY if total.label == UNKNOWN else category_color(number)
        brands[total.label] = _Brand(number, color, total)
    return brands


def _link(stored: StoredSighting, sighting: Sighting, folder: Path) -> str | None:
    """To its clip, or else into its video."""
    video = stored.members[0].home.video
    if sighting.clip:
        return quote(sighting.clip)
    # Another card's video may have taken its name.
    if video.root and os.path.isfile(video.path) and os.path.getsize(video.path) == video.size:
        with suppress(ValueError):  # On another drive.
            path = Path(os.path.relpath(video.path, folder)).as_posix()
            return f"{quote(os.fsencode(path))}#t={max(0, sighting.start - 2):.1f}"
    return None

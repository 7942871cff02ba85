"""Sightings as users see them: the stored visits, joined across seams and files."""

import os
import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from livecam.archive import visits
from livecam.archive.store import Store
from livecam.archive.videos import Chain, Scanned, Video, chains
from livecam.archive.visits import Span, Visit
from livecam.sources.reel import Stretch


@dataclass(frozen=True)
class Sighting:
    """A row of `sightings.csv`."""

    file: str
    start: float
    end: float
    """Seconds from the start of `file`, also where the visit goes on in later files."""
    brand: str | None
    kind: str
    confidence: float
    label: str
    best_guess: str | None
    moved: bool
    duration: float
    clock_start: datetime | None
    clock_end: datetime | None
    last_file: str
    paint: list[str]
    still: str
    clip: str | None

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in vars(self).items()
        }


@dataclass(frozen=True)
class Problem:
    file: str
    reason: str
    failed: bool
    """Otherwise the file is damaged, and what decodes of it was scanned."""


@dataclass(frozen=True)
class Entry:
    """A visit, on the clock of its chain of files."""

    visit: Visit
    chain: Chain
    name: str
    """For its still and its clip."""

    @property
    def home(self) -> tuple[Scanned, float]:
        return _at(self.chain, self.visit.start)

    def over_files(self, span: Span) -> list[tuple[Scanned, float, float]]:
        """A span of the chain's time, cut up by file and in each file's own seconds."""
        parts = []
        for index in range(_index(self.chain, span[0]), _index(self.chain, span[1]) + 1):
            scanned, offset = self.chain[index]
            following = self.chain[index + 1][1] if index + 1 < len(self.chain) else span[1]
            end = min(span[1] - offset, following - offset, scanned.length)
            parts.append((scanned, max(0.0, span[0] - offset), end))
        return [part for part in parts if part[2] > part[1]]

    def stretches(self) -> list[Stretch]:
        return [
            Stretch(Path(scanned.video.path), round(start, 3), round(end, 3))
            for span in self.visit.worth_watching()
            for scanned, start, end in self.over_files(span)
        ]

    def recording(self) -> str | None:
        """Of a live run's clips, the first that shows it."""
        recordings, visit = self.home[0].video.recordings, self.visit
        return next((n for n, a, b in recordings if a < visit.end and visit.start < b), None)


def _index(chain: Chain, time: float) -> int:
    return max(0, bisect_right(chain, time, key=lambda link: link[1]) - 1)


def _at(chain: Chain, time: float) -> tuple[Scanned, float]:
    return chain[_index(chain, time)]


class Archive:
    """All that a store holds."""

    def __init__(self, store: Store) -> None:
        videos = sorted(store.videos().values(), key=lambda video: (video.path, video.clock or ""))
        roots = {video.root for video in videos if video.root}
        one_drive = len({Path(root).drive for root in roots}) == 1
        self._root = os.path.commonpath(roots) if one_drive else None
        self.problems: list[Problem] = []
        whole = [scanned for video in videos if (scanned := self._checked(video, store))]
        self.chains = chains(whole)
        self.entries: list[Entry] = []
        self._names: set[str] = set()
        for chain in self.chains:
            self._add_entries(chain)

    def name_of(self, video: Video) -> str:
        """Its path from the folder that was scanned."""
        if not (video.root and self._root):
            return video.path
        return Path(video.path).relative_to(self._root).as_posix()

    def sighting(self, entry: Entry, clip: str | None) -> Sighting:
        visit, (home, offset) = entry.visit, entry.home
        start, end = round(visit.start - offset, 2), round(visit.end - offset, 2)
        return Sighting(
            file=self.name_of(home.video),
            start=start,
            end=end,
            brand=visit.brand,
            kind=visit.kind,
            confidence=round(visit.confidence, 3),
            label=visit.titles[visit.brand] if visit.brand else "Unknown",
            best_guess=visit.best_guess,
            moved=visit.moved,
            duration=round(end - start, 2),
            clock_start=home.video.clock_at(start),
            clock_end=home.video.clock_at(end),
            last_file=self.name_of(_at(entry.chain, visit.end - 1e-3)[0].video),
            paint=visit.still.paint,
            still=f"stills/{entry.name}.jpg",
            clip=clip,
        )

    def _checked(self, video: Video, store: Store) -> Scanned | None:
        parts, name = list(store.parts(video.key).values()), self.name_of(video)
        if video.error or len(parts) < len(video.cuts):
            error = (video.error or "its scan was not finished").replace(video.path, name)
            self.problems.append(
                Problem(name, error if name in error else f"{name}: {error}", True)
            )
            return None
        if damage := next((part.problem for part in parts if part.problem), None):
            self.problems.append(Problem(name, f"{name} {damage}; the rest was scanned", False))
        return Scanned(video, parts)

    def _add_entries(self, chain: Chain) -> None:
        pieces = (v.shifted(at) for one, at in chain for part in one.parts for v in part.visits)
        for visit in visits.joined(pieces):
            if not visit.is_flicker:
                home, offset = _at(chain, visit.start)
                self.entries.append(
                    Entry(visit, chain, self._name(home.video, visit.start - offset))
                )

    def _name(self, video: Video, start: float) -> str:
        """Safe in a URL and on any disk, and the same on every run."""
        stem = Path(video.path).stem if video.root else "live"
        plain = re.sub(r"[\W_]+", "-", stem)[:50].strip("-") or "video"
        name = base = f"{plain}-{video.key[:4]}-{int(start):05}"
        while name in self._names:
            name = f"{base}-{int(name[len(base) + 1 :] or 1) + 1}"
        self._names.add(name)
        return name

"""What is known of a video apart from its visits: its length, its clock, and which comes next."""

import hashlib
import math
import os
import re
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from livecam.archive.visits import LONGEST_GAP, Visit
from livecam.errors import SourceError, reason
from livecam.images import Image, resized
from livecam.sources.pictures import is_picture
from livecam.sources.skimming import Skimmer

# Parts depend on the video alone, so that any number of workers gives the same result.
# Each costs a few looks, so their number and their length both grow as the root of its length.
SHORTEST_PART, LONGEST_PART, MOST_PARTS = 15.0, 300.0, 10_000
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T]| at )?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:\d{3})?(?!\d)"
)
_TIME_TAGS = "com.apple.quicktime.creationdate", "creation_time"
# Clocks are stated in whole seconds, and recorders repeat a few at the start of a file.
_MOST_OVERLAP = 3.0
_VIEW_SIZE, _SAME_VIEW = (24, 16), 0.06
_PEEK = 1 << 16


@dataclass(frozen=True)
class Part:
    """The result of scanning a stretch of a video."""

    visits: list[Visit]
    reached: float
    views: list[str] = field(default_factory=list)
    """Of its first and its last frame."""
    problem: str | None = None


@dataclass(frozen=True)
class Video:
    path: str
    """Absolute; for a live run, the source's name."""
    root: str | None = None
    """The folder that the user named. A live run has none."""
    stamp: str = ""
    """Its size and time on disk, and the settings that it is scanned with."""
    key: str = ""
    """What its parts are stored under. It survives a change of name."""
    length: float = 0.0
    clock: str | None = None
    cuts: list[float] = field(default_factory=list)
    """Where each part starts."""
    error: str | None = None
    recordings: list[tuple[str, float, float]] = field(default_factory=list)
    """A live run's clips, each with its start and end."""

    @property
    def began(self) -> datetime | None:
        return datetime.fromisoformat(self.clock) if self.clock else None

    def clock_at(self, seconds: float) -> datetime | None:
        """A time in UTC is given in this computer's zone; any other as the file states it."""
        if self.began is None:
            return None
        time = (self.began + timedelta(seconds=seconds + 0.5)).replace(microsecond=0)
        return time.astimezone() if time.utcoffset() == timedelta(0) else time

    def span(self, number: int) -> tuple[float, float]:
        return self.cuts[number], [*self.cuts, math.inf][number + 1]


def stamp_of(path: Path, settings: str) -> str:
    try:
        status = path.stat()
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error
    return f"{status.st_size}-{status.st_mtime_ns}-{settings}"


def surveyed(video: Video) -> Video:
    """A task: fills in all that follows from the path and the stamp."""
    path = Path(video.path)
    try:
        if path.is_fifo() or path.is_char_device():
            raise SourceError(f"{path} is live; `livecam run --record-sightings` takes that")
        if is_picture(path):
            raise SourceError(f"{path} is a picture; `livecam identify` takes those")
        with path.open("rb") as file:
            content = file.read(_PEEK)
            file.seek(max(0, path.stat().st_size - _PEEK))
            key = hashlib.sha256(video.stamp.encode() + content + file.read()).hexdigest()[:16]
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error
    with closing(Skimmer.of_file(path)) as reader:
        clock, (length, seekable) = clock_of(path.name, reader.tags), reader.length()
    each = min(math.sqrt(max(length, SHORTEST_PART) * SHORTEST_PART), LONGEST_PART)
    count = int(min(max(1, 2 * round(length / each / 2 - 0.2)), MOST_PARTS)) if seekable else 1
    cuts = [length * number / count for number in range(count)]
    return Video(video.path, video.root, video.stamp, key, length, clock, cuts)


def clock_of(name: str, tags: dict[str, str]) -> str | None:
    """The name comes first: a tag often holds the time of export, or local time called UTC."""
    if match := _TIME_IN_NAME.search(name):
        with suppress(ValueError):
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*match.groups())).isoformat()
    for tag in _TIME_TAGS:
        with suppress(KeyError, ValueError):
            stated = datetime.fromisoformat(tags[tag])
            if 2000 <= stated.year < 2100:  # Otherwise it is a clock that was never set.
                return stated.replace(tzinfo=stated.tzinfo or UTC).isoformat()
    return None


def view_of(image: Image) -> str:
    """Enough of a frame to tell one camera from another."""
    thumbnail = resized(image, _VIEW_SIZE).mean(axis=2).astype(np.uint8)
    return f"{image.shape[1]}x{image.shape[0]} {thumbnail.tobytes().hex()}"


@dataclass(frozen=True)
class Scanned:
    video: Video
    parts: list[Part]

    @property
    def length(self) -> float:
        return max((part.reached for part in self.parts), default=0.0)

    @property
    def views(self) -> list[str]:
        return [view for part in self.parts for view in part.views]


Chain = list[tuple[Scanned, float]]
"""Consecutive files of one camera, each with the time at which it starts."""


def chains(videos: Iterable[Scanned]) -> list[Chain]:
    def order(scanned: Scanned) -> tuple[float, str]:
        began = scanned.video.began
        return began.timestamp() if began else math.inf, scanned.video.path

    found: list[Chain] = []
    by_pattern: dict[str, list[Chain]] = {}
    for scanned in natsorted(videos, key=order, alg=ns.IGNORECASE):
        # Files of one camera differ only in their numbers, and may lie in a folder for each day.
        family = by_pattern.setdefault(re.sub(r"\d+", "0", scanned.video.path), [])
        links = [(_link(chain[-1][0], scanned), i) for i, chain in enumerate(family[-64:])]
        if plausible := [(link, i) for link, i in links if link]:
            (_, seconds), index = min(plausible)
            chain = family.pop(max(0, len(family) - 64) + index)
            chain.append((scanned, chain[-1][1] + seconds))
        else:
            found.append(chain := [(scanned, 0.0)])
        family.append(chain)
    return found


def _link(first: Scanned, second: Scanned) -> tuple[tuple[int, float], float] | None:
    """If `second` goes on where `first` ends: how far they differ, and how far apart they start."""
    if not (first.views and second.views):
        return None
    began, next_began, seconds = first.video.began, second.video.began, first.length
    steps = _steps_between(first.video.path, second.video.path)
    if began and next_began and began != next_began:  # Chapters of one recording share a clock.
        seconds = next_began.timestamp() - began.timestamp()
        follows = seconds > 0 and -_MOST_OVERLAP <= seconds - first.length <= LONGEST_GAP
    else:
        same_folder = os.path.dirname(first.video.path) == os.path.dirname(second.video.path)
        follows = same_folder and began == next_began and steps in ([1], [10_000])
    difference = _difference(first.views[-1], second.views[0]) if follows else math.inf
    return ((len(steps), difference), seconds) if difference < _SAME_VIEW else None


def _steps_between(first: str, second: str) -> list[int]:
    """By how much each number in a name has changed. GoPro counts chapters in ten thousands."""
    pairs = zip(re.findall(r"\d+", first), re.findall(r"\d+", second), strict=True)
    return [int(after) - int(before) for before, after in pairs if before != after]


def _difference(first: str, second: str) -> float:
    (size, pixels), (other_size, other_pixels) = first.split(), second.split()
    before, after = (
        np.frombuffer(bytes.fromhex(x), np.uint8) + 24.0 for x in (pixels, other_pixels)
    )
    ratios = np.log(after / before)
    # The light may have drifted since the last frame that was decoded, and a machine has moved.
    spread = np.quantile(np.abs(ratios - np.median(ratios)), 0.7)
    return float(spread) if size == other_size else math.inf

"""What is known of a video apart from its visits: its content, its length and its clock."""

import math
import re
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from livecam.archive.clocks import Clock, clock_of
from livecam.archive.content import Content, digest_of_ends
from livecam.errors import SourceError
from livecam.images import Image, resized
from livecam.machines.tracking.visit import Span, Visit
from livecam.sinks.clip import OWN_COMMENT
from livecam.sources.pictures import is_still
from livecam.sources.skimming import Skimmer

STORE_NAME = "scan.sqlite"
# Parts depend on the video alone, so that any number of workers gives the same result.
# Each costs a few passes, so their number and their length both grow as the root of its length.
SHORTEST_PART, LONGEST_PART, MOST_PARTS = 15.0, 300.0, 10_000
_VIEW_SIZE = 24, 16
_CLIP_NAME = re.compile(r"(.+-[0-9a-f]{4}-\d{5,}|livecam-\d{8}-\d{6})(-\d+)?\.mp4")


@dataclass(frozen=True)
class Part:
    """The result of scanning a stretch of a video."""

    visits: list[Visit]
    pictured: list[Span]
    """The time for which it has frames."""
    views: list[str] = field(default_factory=list)
    """Of its first and its last frame."""
    problem: str | None = None


@dataclass(frozen=True)
class Video:
    key: str
    """It stays through a move, a rescan, and the growth of a file that is still being recorded."""
    path: str
    """Absolute, where it was last seen; for a run, the source's name."""
    root: str | None = None
    """The folder that the user named. A run has none."""
    content: Content | None = None
    stamp: str = ""
    """Format 1 has no `content`. Its key is a digest of this and the file's ends."""
    length: float = 0.0
    clock: str | None = None
    clock_precision: float = 1.0
    clock_doubt: str | None = None
    day: str | None = None
    cuts: list[float] = field(default_factory=list)
    """Where each part starts."""
    scan: str = ""
    """What the parts of its last whole scan are stored under."""
    wanted_scan: str = ""
    """The same for its present content and settings. It replaces `scan` once it is whole."""
    error: str | None = None
    recordings: list[tuple[str, float, float]] = field(default_factory=list)
    """A run's clips, each with its start and end."""

    @property
    def began(self) -> datetime | None:
        return datetime.fromisoformat(self.clock) if self.clock else None

    @property
    def size(self) -> int | None:
        if self.content:
            return self.content.size
        return int(self.stamp.partition("-")[0]) if self.stamp else None

    def span(self, number: int) -> tuple[float, float]:
        return self.cuts[number], [*self.cuts, math.inf][number + 1]

    def with_clock(self, clock: Clock) -> "Video":
        return replace(
            self,
            clock=clock.began.isoformat() if clock.began else None,
            clock_precision=clock.precision,
            clock_doubt=clock.doubt,
            day=clock.day.isoformat() if clock.day else None,
        )

    def is_in(self, path: Path) -> bool:
        with suppress(OSError, SourceError):
            if path.is_file() and path.stat().st_size == self.size:
                if self.content:
                    return Content.of(path) == self.content
                return digest_of_ends(path, self.stamp) == self.key
        return False

    @property
    def is_at_hand(self) -> bool:
        return self.root is not None and self.is_in(Path(self.path))


def content_of(path: Path) -> Content:
    """A task."""
    if path.is_fifo() or path.is_char_device():
        raise SourceError(f"{path} is live; `livecam run --record-sightings` takes that")
    content = Content.of(path)
    if not content.size:
        raise SourceError(f"cannot open {path}: the file is empty")
    return content


def surveyed(video: Video) -> tuple[Video, bool]:
    """A task: fills in all that follows from opening it, and tells whether livecam made it."""
    path = Path(video.path)
    if is_still(path):
        raise SourceError(f"{path} is a picture; `livecam identify` takes those")
    with closing(Skimmer.of_file(path)) as reader:
        tags, (length, seekable) = reader.clock_tags(), reader.length()
    each = min(math.sqrt(max(length, SHORTEST_PART) * SHORTEST_PART), LONGEST_PART)
    count = int(min(max(1, 2 * round(length / each / 2 - 0.2)), MOST_PARTS)) if seekable else 1
    cuts = [length * number / count for number in range(count)]
    video = replace(video, length=length, cuts=cuts, error=None).with_clock(clock_of(path, tags))
    return video, tags.get("comment") == OWN_COMMENT or _is_untagged_clip(path)


def _is_untagged_clip(path: Path) -> bool:
    """The clips of a format-1 folder are known by their name and their place."""
    in_place = path.parent.name == "clips" and path.parent.with_name(STORE_NAME).exists()
    return in_place and bool(_CLIP_NAME.fullmatch(path.name))


def view_of(image: Image) -> str:
    """Enough of a frame to tell one camera from another."""
    thumbnail = resized(image, _VIEW_SIZE).mean(axis=2).astype(np.uint8)
    return f"{image.shape[1]}x{image.shape[0]} {thumbnail.tobytes().hex()}"


def between(start: float, end: float, outages: list[Span]) -> list[Span]:
    """What is left of a span without its outages."""
    edges = [start, *(edge for outage in outages for edge in outage), end]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a]

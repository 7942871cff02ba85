"""What is known of a video apart from its tracks: its content, its length and its clock."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from livecam.archive.clocks import Clock
from livecam.errors import SourceError, reason
from livecam.imaging.images import Image, resized
from livecam.machines.tracking.records import Span, TrackRecord

_END_BYTES, _SAMPLE_BYTES = 1 << 16, 512
# A recorder rewrites the header when it closes a file, so samples begin after that.
_FIRST_SAMPLE, _SAMPLE_GROWTH = 8192, 1.2
_SAMPLE_DIGITS = 6
_LEAST_SAMPLES = 4

STORE_NAME = "scan.sqlite"
CLIP_NAME = re.compile(r"(.+-[0-9a-f]{4}-\d{5,}|livecam-\d{8}-\d{6})(-\d+)?\.mp4")
"""Of the files that livecam puts into a folder's `clips`."""
_VIEW_SIZE = 24, 16


@dataclass(frozen=True)
class Content:
    size: int
    ends: str
    """A digest of its first and last bytes."""
    samples: str
    """A short digest at each of some fixed places, which lie ever further apart."""

    @classmethod
    def of(cls, path: Path) -> "Content":
        try:
            size = path.stat().st_size
            samples = ""
            place = _FIRST_SAMPLE
            with path.open("rb") as file:
                while place + _SAMPLE_BYTES <= size:
                    file.seek(place)
                    samples += _digest(file.read(_SAMPLE_BYTES))[:_SAMPLE_DIGITS]
                    place = int(place * _SAMPLE_GROWTH)
        except OSError as error:
            raise SourceError(f"cannot open {path}: {reason(error)}") from error
        return cls(size, digest_of_ends(path), samples)

    @property
    def key(self) -> str:
        return _digest(repr((self.size, self.ends, self.samples)).encode())

    def begins(self, longer: "Content") -> bool:
        """It was still being recorded, or it is a copy that was cut short."""
        enough = len(self.samples) >= _LEAST_SAMPLES * _SAMPLE_DIGITS
        return enough and self.size < longer.size and longer.samples.startswith(self.samples)


def digest_of_ends(path: Path, salt: str = "") -> str:
    try:
        with path.open("rb") as file:
            first = file.read(_END_BYTES)
            file.seek(max(0, path.stat().st_size - _END_BYTES))
            return _digest(salt.encode() + first + file.read(_END_BYTES))
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Part:
    """The result of scanning a stretch of a video."""

    tracks: list[TrackRecord]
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
    def is_live(self) -> bool:
        """It is an hour of a camera, whose times count from the start of the run."""
        return self.root is None and self.content is None and self.clock is not None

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


def camera_of(video: Video) -> str:
    """A run's source; or else the last folder that is not just a date, an hour or a number."""
    if video.root is None:
        return video.path
    below = Path(video.path).parent.relative_to(Path(video.root).parent).parts
    return next((name for name in reversed(below) if re.search(r"[^\W\d_]{2}", name)), "")


def view_of(image: Image) -> str:
    """Enough of a frame to tell one camera from another."""
    thumbnail = resized(image, _VIEW_SIZE).mean(axis=2).astype(np.uint8)
    return f"{image.shape[1]}x{image.shape[0]} {thumbnail.tobytes().hex()}"


def between(start: float, end: float, outages: list[Span]) -> list[Span]:
    """What is left of a span without its outages."""
    edges = [start, *(edge for outage in outages for edge in outage), end]
    pairs = zip(edges[::2], edges[1::2], strict=True)
    return [(a, b) for a, b in ((max(a, start), min(b, end)) for a, b in pairs) if b > a]


class VideoIndex:
    def __init__(self, videos: Iterable[Video]) -> None:
        self._by_size: dict[int | None, dict[str, Video]] = defaultdict(dict)
        self._by_name: dict[str, dict[str, Video]] = defaultdict(dict)
        for video in videos:
            self.add(video)

    def add(self, video: Video) -> None:
        self._by_size[video.size][video.key] = video
        self._by_name[Path(video.path).name][video.key] = video

    def holding(self, path: Path, content: Content) -> Video | None:
        """The same video; or one that the file has grown from, or is a shortened copy of."""
        for video in self._by_size[content.size].values():
            if video.content == content or (video.content is None and video.is_in(path)):
                return replace(video, content=content)
        for video in self._by_name[path.name].values():
            if video.content and content.begins(video.content):
                return video
            if video.content and video.content.begins(content):
                return replace(video, content=content)
        return None

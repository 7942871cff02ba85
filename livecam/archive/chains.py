"""The consecutive files of one camera, put on one clock."""

import math
import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
from natsort import natsorted, ns

from livecam.archive import clocks
from livecam.archive.videos import Part, Video
from livecam.machines.tracking.records import LONGEST_GAP_SECONDS, Span, merged_spans
from livecam.sources.source import OUTAGE_SECONDS

# Clocks are stated in whole seconds, and recorders repeat a few at the start of a file.
_MOST_OVERLAP_SECONDS = 3.0
# Two files are of one camera if the log ratios of their thumbnails spread less than this.
_SAME_VIEW_SPREAD = 0.06
_MOST_CAMERAS = 64


@dataclass(frozen=True, eq=False)
class Link:
    """A scanned video in its chain."""

    video: Video
    parts: list[Part]
    offset: float = 0.0
    """When it starts, in the chain's seconds."""
    clock: tuple[datetime, float] | None = None
    """A time of day, and how many seconds after that it starts."""
    name: str = ""
    """Once it is stored, its path from the folder that was scanned."""

    @cached_property
    def pictured(self) -> list[Span]:
        return merged_spans((span for part in self.parts for span in part.pictured), OUTAGE_SECONDS)

    @property
    def length(self) -> float:
        return self.pictured[-1][1] if self.pictured else 0.0

    @property
    def views(self) -> list[str]:
        return [view for part in self.parts for view in part.views]

    def clock_at(self, seconds: float) -> datetime | None:
        return clocks.later(self.clock[0], self.clock[1] + seconds) if self.clock else None


@dataclass(frozen=True, eq=False)
class Chain:
    links: list[Link] = field(default_factory=list)

    def at(self, time: float) -> Link:
        return self.links[self._index(time)]

    def over_files(self, span: Span) -> list[tuple[Link, float, float]]:
        """What has frames of a span of the chain's time: by file, in each file's own seconds."""
        found = []
        for index in range(self._index(span[0]), self._index(span[1]) + 1):
            link = self.links[index]
            following = self.links[index + 1].offset if index + 1 < len(self.links) else math.inf
            start, end = span[0] - link.offset, min(span[1], following) - link.offset
            found += [(link, max(start, a), min(end, b)) for a, b in link.pictured]
        return [(link, start, end) for link, start, end in found if end > start]

    def _index(self, time: float) -> int:
        return max(0, bisect_right(self.links, time, key=lambda link: link.offset) - 1)


def chains(scanned: Iterable[tuple[Video, list[Part]]]) -> list[Chain]:
    def order(pair: tuple[Video, list[Part]]) -> tuple[float, str, str]:
        began = pair[0].began
        return began.timestamp() if began else math.inf, pair[0].path, pair[0].key

    found: list[Chain] = []
    recent: list[Chain] = []
    for video, parts in natsorted(scanned, key=order, alg=ns.IGNORECASE):
        alone = Link(video, parts, clock=(video.began, 0.0) if video.began else None)
        options = [(chain, _continuing(chain.links[-1], alone)) for chain in recent]
        costs = {
            (chain, link): _view_change(chain.links[-1], link) for chain, link in options if link
        }
        if costs and min(costs.values()) < _SAME_VIEW_SPREAD:
            chain, link = min(costs, key=costs.__getitem__)
            chain.links.append(link)
            recent.remove(chain)
        else:
            chain = Chain([alone])
            found.append(chain)
        recent = [*recent[1 - _MOST_CAMERAS :], chain]
    return found


def _continuing(first: Link, second: Link) -> Link | None:
    """`second` as it would lie in the chain, if by clock or number it goes on from `first`."""
    video = second.video
    length = first.length
    if first.clock and second.clock and video.clock != first.video.clock:
        seconds = second.clock[0].timestamp() - first.clock[0].timestamp() - first.clock[1]
        precision = max(video.clock_precision, first.video.clock_precision)
        if precision <= 1:
            if seconds > 0 and -_MOST_OVERLAP_SECONDS <= seconds - length <= LONGEST_GAP_SECONDS:
                return Link(video, second.parts, first.offset + seconds, second.clock)
            return None
        follows = abs(seconds - length) < precision < 2 * length
    else:  # Chapters of one recording share a clock.
        same_time = (video.clock, video.day) == (first.video.clock, first.video.day)
        follows = same_time and _is_next_in_number(first.video.path, video.path)
    clock = (first.clock[0], first.clock[1] + length) if first.clock else None
    return Link(video, second.parts, first.offset + length, clock) if follows else None


def _is_next_in_number(first: str, second: str) -> bool:
    """GoPro counts chapters in ten thousands."""
    same_words = re.split(r"\d+", first) == re.split(r"\d+", second)
    if not (same_words and os.path.dirname(first) == os.path.dirname(second)):
        return False
    pairs = zip(re.findall(r"\d+", first), re.findall(r"\d+", second), strict=True)
    steps = [int(after) - int(before) for before, after in pairs if before != after]
    return steps in ([1], [10_000])


def _view_change(first: Link, second: Link) -> float:
    if not (first.views and second.views):
        return math.inf
    (size, pixels) = first.views[-1].split()
    (other_size, other_pixels) = second.views[0].split()
    before, after = (
        np.frombuffer(bytes.fromhex(x), np.uint8) + 24.0 for x in (pixels, other_pixels)
    )
    ratios = np.log(after / before)
    # The light may have drifted since the last frame that was decoded, and a machine has moved.
    spread = float(np.quantile(np.abs(ratios - np.median(ratios)), 0.7))
    return spread if size == other_size else math.inf

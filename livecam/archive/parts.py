"""What a worker does for a scan: it divides a video into parts, and finds the tracks in each."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from livecam.archive.album import CROPS_PER_TRACK, Album
from livecam.archive.clocks import clock_of
from livecam.archive.videos import CLIP_NAME, STORE_NAME, Content, Part, Video, between, view_of
from livecam.errors import ModelError, SourceError
from livecam.machines.detector import Detector, options_digest
from livecam.machines.tracking.lookahead import skimmed_machines
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.options import DetectorOptions
from livecam.runtime.workers import check_stop
from livecam.sinks.encoder import OWN_COMMENT
from livecam.sources.pictures import is_still
from livecam.sources.skimming import Skimmer

# Parts depend on the video alone, so that any number of workers gives the same result.
# Each costs a few passes, so their number and their length both grow as the root of its length.
SHORTEST_PART_SECONDS, LONGEST_PART_SECONDS, MOST_PARTS = 15.0, 300.0, 10_000


@dataclass(frozen=True)
class PartTask:
    video: Video
    number: int
    options: DetectorOptions

    @property
    def seconds(self) -> float:
        start, end = self.video.span(self.number)
        return min(end, self.video.length) - start


def scan_part(task: PartTask) -> tuple[Part, dict[str, bytes]]:
    detector = Detector.load(task.options, names_needed=True)
    if not task.video.wanted_scan.endswith(options_digest(task.options)):
        raise ModelError("a worker's model differs from the one here")
    return tracks_in(Path(task.video.path), *task.video.span(task.number), detector)


def tracks_in(
    path: Path, start: float, end: float, detector: Detector, crops_per_track: int = CROPS_PER_TRACK
) -> tuple[Part, dict[str, bytes]]:
    """The part, and the JPEGs of its tracks by their digest."""
    album = Album(crops_per_track)
    views = list[str]()
    began = start
    frame = None
    recorder = TrackRecorder(album.illustrated)
    with closing(Skimmer.of_file(path)) as reader:
        reader.end = end
        reader.on_packet = check_stop
        for frame, machines in skimmed_machines(reader, start, detector):
            if not views:
                views = [view_of(frame.image)]
                began = frame.time
            album.add(frame, machines)
            recorder.add(frame, machines)
    recorder.close(reader.reached)
    views += [view_of(frame.image)] if frame else []
    pictured = between(began, reader.reached, recorder.outages)
    return Part(recorder.tracks, pictured, views, reader.problem), album.jpegs_of(recorder.tracks)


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
    each = min(
        math.sqrt(max(length, SHORTEST_PART_SECONDS) * SHORTEST_PART_SECONDS), LONGEST_PART_SECONDS
    )
    count = int(min(max(1, 2 * round(length / each / 2 - 0.2)), MOST_PARTS)) if seekable else 1
    cuts = [length * number / count for number in range(count)]
    video = replace(video, length=length, cuts=cuts, error=None).with_clock(clock_of(path, tags))
    return video, tags.get("comment") == OWN_COMMENT or _is_untagged_clip(path)


def _is_untagged_clip(path: Path) -> bool:
    """The clips of a format-1 folder are known by their name and their place."""
    in_place = path.parent.name == "clips" and path.parent.with_name(STORE_NAME).exists()
    return in_place and bool(CLIP_NAME.fullmatch(path.name))

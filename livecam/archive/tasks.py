"""What a worker does for a scan."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from livecam.archive.pictures import CROPS_PER_VISIT, Album
from livecam.archive.videos import Part, Video, between, view_of
from livecam.errors import ModelError
from livecam.machines.detector import Detector, settings_digest
from livecam.machines.tracking.logbook import Logbook
from livecam.machines.tracking.lookahead import skimmed_machines
from livecam.pipeline import Settings
from livecam.sources.skimming import Skimmer
from livecam.workers import check_stop


@dataclass(frozen=True)
class PartTask:
    video: Video
    number: int
    settings: Settings

    @property
    def seconds(self) -> float:
        start, end = self.video.span(self.number)
        return min(end, self.video.length) - start


def digest_of(settings: Settings) -> str:
    return settings_digest(settings.model, settings.brands, settings.liveries, settings.weights)


def scan_part(task: PartTask) -> tuple[Part, dict[str, bytes]]:
    given = task.settings
    detector = Detector.load(
        given.model, given.brands, given.liveries, given.weights, names_needed=True
    )
    if not task.video.wanted_scan.endswith(digest_of(given)):
        raise ModelError("a worker's model differs from the one here")
    return visits_in(Path(task.video.path), *task.video.span(task.number), detector)


def visits_in(
    path: Path, start: float, end: float, detector: Detector, crops_per_visit: int = CROPS_PER_VISIT
) -> tuple[Part, dict[str, bytes]]:
    """The part, and the JPEGs of its visits by their digest."""
    album, views, began, frame = Album(crops_per_visit), list[str](), start, None
    logbook = Logbook(album.illustrated)
    with closing(Skimmer.of_file(path)) as reader:
        reader.end, reader.on_packet = end, check_stop
        for frame, machines in skimmed_machines(reader, start, detector):
            if not views:
                views, began = [view_of(frame.image)], frame.time
            album.add(frame, machines)
            logbook.add(frame, machines)
    logbook.close(reader.reached)
    views += [view_of(frame.image)] if frame else []
    pictured = between(began, reader.reached, logbook.outages)
    return Part(logbook.visits, pictured, views, reader.problem), album.jpegs_of(logbook.visits)

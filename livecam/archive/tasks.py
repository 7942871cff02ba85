"""What a worker does for a scan."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from livecam.archive.logbook import Logbook
from livecam.archive.videos import Part, Video, view_of
from livecam.errors import ModelError
from livecam.machines.detector import settings_digest
from livecam.overlay.views import Look, render
from livecam.pipeline import Pipeline, Settings
from livecam.sinks.recorder import Recorder
from livecam.sinks.saving import Saving
from livecam.sinks.target import Target
from livecam.sources.reel import Reel, Stretch
from livecam.sources.skimming import Skimmer
from livecam.sources.source import Source
from livecam.workers import check_stop

# Half as often as on screen. That still gives a visit of two seconds five looks.
LOOK_INTERVAL = 0.36


@dataclass(frozen=True)
class PartOrder:
    video: Video
    number: int
    settings: Settings

    @property
    def seconds(self) -> float:
        start, end = self.video.span(self.number)
        return min(end, self.video.length) - start


@dataclass(frozen=True)
class ClipOrder:
    name: str
    stretches: list[Stretch]
    settings: Settings
    look: Look
    saving: Saving
    draft: Path

    @property
    def seconds(self) -> float:
        return sum(stretch.end - stretch.start for stretch in self.stretches)


def digest_of(settings: Settings) -> str:
    return settings_digest(settings.model, settings.brands, settings.liveries, settings.weights)


def scan_part(order: PartOrder) -> tuple[Part, dict[str, bytes]]:
    if not order.video.stamp.endswith(digest_of(order.settings)):
        raise ModelError("a worker's model differs from the one here")
    logbook, views, frame = Logbook(), list[str](), None
    with (
        closing(Skimmer.of_file(Path(order.video.path))) as reader,
        Pipeline(order.settings, look_interval=LOOK_INTERVAL, names_needed=True) as pipeline,
    ):
        start, reader.end = order.video.span(order.number)
        reader.on_packet = check_stop
        for frame in reader.frames(start):
            views = views or [view_of(frame.image)]
            logbook.add(frame, pipeline.machines(frame))
        logbook.close(reader.reached)
    views += [view_of(frame.image)] if frame else []
    return Part(logbook.visits, reader.reached, views, reader.problem), logbook.stills


def cut_clip(order: ClipOrder) -> None:
    with (
        Source(Reel(order.stretches)) as source,
        Pipeline(order.settings, names_needed=True) as pipeline,
        Target(order.draft, force=True) as target,  # A worker that was lost may have begun it.
        Recorder(target, source.reader, order.saving.crf) as recorder,
    ):
        for result in map(pipeline.step, source):
            check_stop()
            size = recorder.size or order.saving.clip_size_for(order.look.natural_size(result))
            recorder.write(render(result, order.look, size), result.frame)

"""One watched camera: its thread, its state and its picture."""

import logging
import threading
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from time import monotonic

from livecam.archive.clips import MARGIN_SECONDS
from livecam.archive.live import SightingSink
from livecam.archive.track_log import Changes
from livecam.errors import OutputError, reason
from livecam.imaging.images import jpeg_bytes, size_of, within
from livecam.machines.areas import Areas
from livecam.machines.detector import Detector
from livecam.machines.tracking.tracker import Tracker
from livecam.options import PipelineOptions, RenderOptions, Style, View
from livecam.overlay.views import render
from livecam.pipeline import Pipeline
from livecam.result import FrameResult
from livecam.runtime.threads import use_one_core
from livecam.sinks.packet_recorder import PacketRecorder
from livecam.sources.buffered import BufferedReader
from livecam.sources.receiver import Receiver
from livecam.sources.source import Source
from livecam.watch.alerts import PICTURE, SightingAlerts
from livecam.watch.config import CameraConfig
from livecam.watch.keeper import Keeper
from livecam.watch.notifier import Notifier

PIPELINE = PipelineOptions(style=Style.PLAIN)
_BARE_PICTURE = RenderOptions(view=View.ORIGINAL, no_hud=True)
_PICTURE_SIZE = 960, 960
# A picture is asked for several times a second while someone looks.
_WATCHED_SECONDS = 3.0
_RESTART_SECONDS = 5.0
# Without a packet for this long, there is no picture.
_SILENT_SECONDS = 3.0
# A machine is shown a moment after it has come.
_PREROLL_SECONDS = MARGIN_SECONDS + 1

log = logging.getLogger(__name__)


class Camera:
    """It receives from the moment that it is made, so nothing is lost while the models load."""

    def __init__(self, config: CameraConfig, keeper: Keeper, notifier: Notifier) -> None:
        self.name = config.name
        self.areas = Areas()
        self._config = config
        self._keeper = keeper
        self._notifier = notifier
        self._receiver = Receiver(config.name, config.address)
        self._reader = BufferedReader(self._receiver)
        self._last_result = monotonic()
        self._result: FrameResult | None = None
        self._sink: SightingSink | None = None
        self._unsaved = Changes()
        self._failure: str | None = None
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def silent_seconds(self) -> float:
        """Packets that cannot be decoded are no better than none."""
        if self._receiver.has_ended:
            return 0.0
        now = monotonic()
        return max(now - self._receiver.last_heard, now - self._last_result - 10 * _SILENT_SECONDS)

    @property
    def has_picture(self) -> bool:
        return self._result is not None and self.silent_seconds < _SILENT_SECONDS

    @property
    def problem(self) -> str | None:
        return self._failure or self._receiver.problem

    @property
    def clip(self) -> str | None:
        """The one that is being recorded."""
        return self._sink.clip_name if self._sink else None

    @property
    def state(self) -> str:
        if self._receiver.has_ended:
            return "Its video has ended"
        if self.problem or not self.has_picture:
            return f"No picture: {self.problem}" if self.problem else "Waiting for a picture"
        machines = self._result.machines if self._result else []
        parts = ["Recording" if self.clip else "Watching", *(one.title for one in machines)]
        if (behind := self._reader.behind_seconds) >= _SILENT_SECONDS:
            parts.append(f"{behind:.0f} s behind")
        return " · ".join(parts)

    def start(self, detector: Detector) -> None:
        self._thread = threading.Thread(
            target=self._run, args=(detector,), name="livecam-camera", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._receiver.close()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def picture(self, annotated: bool) -> bytes | None:
        """A JPEG. None is made unless it is asked for."""
        self._reader.watched_until = monotonic() + _WATCHED_SECONDS
        result = self._result
        if result is None:
            return None
        image = self._reader.quiet_picture() if self.has_picture else None
        if image is not None and image.shape == result.image.shape:
            frame = replace(result.frame, image=image, clock=datetime.now())
            result = replace(result, frame=frame)
        # The totals since the start would differ from the page's, which are for a day.
        result = replace(result, areas=result.areas and replace(result.areas, totals=None))
        size = within(size_of(result.image), _PICTURE_SIZE)
        return jpeg_bytes(render(result, PICTURE if annotated else _BARE_PICTURE, size), 75)

    def _run(self, detector: Detector) -> None:
        use_one_core()
        while not self._stop.is_set():
            try:
                self._watch(detector)
                return
            except Exception as error:  # The other cameras go on, and this one starts again.
                self._failure = f"it failed, and starts again ({type(error).__name__})"
                log.error("The camera %s failed, and starts again: %s", self.name, reason(error))
            if not self._stop.wait(_RESTART_SECONDS):
                self._receiver.close()
                self._receiver = Receiver(self.name, self._config.address)
                self._reader = BufferedReader(self._receiver)

    def _watch(self, detector: Detector) -> None:
        reader, keeper = self._reader, self._keeper
        tracker = Tracker(detector, hysteresis=False)
        alerts = SightingAlerts(self.name, self._config.alerts, self._notifier)
        recorder = PacketRecorder(reader.passed, self._receiver.lock, _PREROLL_SECONDS)
        areas = self.areas
        with (
            closing(Source(reader)) as source,
            Pipeline.with_tracker(PIPELINE, tracker) as pipeline,
            SightingSink(keeper.store, reader, recorder, keeper.has_room, self._save) as sink,
        ):
            self._sink = sink
            pipeline.use_areas(areas)
            for result in pipeline.results(source):
                if areas != self.areas:
                    areas = self.areas
                    pipeline.use_areas(areas)
                tracker.behind_seconds = reader.behind_seconds
                if result:
                    sink.write(result)
                    reader.is_empty = not (result.machines or sink.clip_name)
                    self._result = result
                    self._last_result = monotonic()
                    self._failure = None
                elif self.problem and monotonic() - self._last_result > _SILENT_SECONDS:
                    sink.pause()
                if result and sink.log and self._notifier:
                    alerts.update(result, sink.log.recorder, reader.behind_seconds)
                else:
                    alerts.send_those_due()
                if self._stop.is_set():
                    break
        alerts.send_those_due(at_once=True)

    def _save(self, changes: Changes) -> None:
        """What a full disk refuses is saved with the next changes."""
        self._unsaved.add(changes)
        try:
            self._unsaved.save(self._keeper.store)
        except OutputError as error:
            self._keeper.note_problem("saving", error)
        else:
            self._keeper.note_problem("saving", None)

"""`--record-sightings`: a logbook of a running source, and clips of what moves in it."""

import logging
import math
import shutil
import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self

from livecam.archive import publishing, visits
from livecam.archive.logbook import Logbook
from livecam.archive.sightings import Archive
from livecam.archive.store import Store
from livecam.archive.videos import Part, Video, clock_of
from livecam.errors import OutputError
from livecam.frame import Frame, FrameResult
from livecam.images import Image, Size
from livecam.sinks.recorder import PrerollRecorder
from livecam.sinks.target import Target, explained, make_folder
from livecam.sources.source import Reader
from livecam.sources.video import VideoReader
from livecam.threads import Errands

# Recording stops with this much room left, or half of a very small disk.
RESERVE = 500_000_000
_DISK_SECONDS, _SAVE_SECONDS = 0.25, 10.0

log = logging.getLogger(__name__)


class SightingRecorder:
    def __init__(self, store: Store, source: Reader, crf: int) -> None:
        self._store, self._source = store, source
        make_folder(store.folder / "clips")
        self._check_room()
        self._recorder = PrerollRecorder(source, crf, visits.MARGIN)
        self._errands = Errands("sightings", 8)
        self._video: Video | None = None
        self._clip: tuple[str, float] | None = None
        self._now = self._checked = self._saved = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._end_run()
            self._recorder.finish(quietly=failure is not None)
        finally:
            self._errands.finish(self._publish, quietly=failure is not None)

    @property
    def seconds(self) -> float | None:
        """How long the clip under way is."""
        return self._now - self._clip[1] if self._clip else None

    def write(self, result: FrameResult, draw: Callable[[Size | None], Image]) -> None:
        frame = result.frame
        if self._video is None or frame.jumped:
            self._end_run()
            self._begin_run(frame)
        self._now = frame.time + frame.duration
        self._logbook.add(frame, result.machines)
        self._recorder.write(draw(self._recorder.size), frame)
        if frame.time - self._logbook.stirred < visits.IDLE:
            self._wanted_until = min(
                frame.time + visits.MARGIN, self._logbook.stirred + visits.IDLE
            )
        if frame.time < self._wanted_until:
            self._clip = self._clip or self._start_clip(frame)
        elif self._clip:
            self._stop_clip()
        if frame.time - self._checked >= _DISK_SECONDS:
            self._checked = frame.time
            self._check_room()
        if frame.time - self._saved >= _SAVE_SECONDS:
            self._save()

    def _begin_run(self, frame: Frame) -> None:
        source, clock = self._source, None
        if source.live:
            clock = (datetime.now().astimezone() - timedelta(seconds=frame.time)).isoformat()
        elif isinstance(source, VideoReader) and source.files:
            clock = clock_of(source.files[0].name, source.tags)
        self._video = Video(source.name, key=uuid.uuid4().hex[:16], clock=clock)
        self._logbook, self._part = Logbook(), 0
        self._wanted_until, self._checked, self._saved = -math.inf, frame.time, frame.time
        self._published: object = None

    def _end_run(self) -> None:
        if self._video:
            self._logbook.close(self._now)
            self._stop_clip(restart=True)
            self._video = None

    def _start_clip(self, frame: Frame) -> tuple[str, float]:
        target = Target.fresh(self._store.folder / "clips", ".mp4")
        log.info("Recording %s", target.path)
        return f"clips/{target.path.name}", self._recorder.start(target)

    def _stop_clip(self, restart: bool = False) -> None:
        self._video, self._clip = self._with_clip(), None
        self._recorder.stop(restart)
        self._save()

    def _with_clip(self) -> Video:
        assert self._video is not None
        clips = [(*self._clip, self._now)] if self._clip else []
        return replace(self._video, recordings=[*self._video.recordings, *clips], length=self._now)

    def _save(self) -> None:
        """Visits that nothing can join any more become a part of their own, and leave memory."""
        logbook, video, self._saved = self._logbook, self._with_clip(), self._now
        self._errands.send(self._store.save_video, video.key, video)
        if len(logbook.visits) >= 2 * visits.CANDIDATES:
            old = logbook.visits[: -visits.CANDIDATES]
            del logbook.visits[: len(old)]
            self._save_part(video.key, self._part + 1, logbook.so_far())
            self._save_part(video.key, self._part, old)
            self._part += 1
        latest = logbook.so_far()
        self._save_part(video.key, self._part, latest)
        logbook.forget_stills()
        # A large folder takes a while to write, so a visit that only grows waits a minute.
        minute = max((visit.end for visit in latest), default=0) // 60
        state = [(visit.start, visit.brand) for visit in latest], minute, self._clip
        if state != self._published:
            self._published = state
            self._errands.send(self._publish)

    def _save_part(self, key: str, number: int, found: list[visits.Visit]) -> None:
        stills = {visit.still.digest: self._logbook.stills[visit.still.digest] for visit in found}
        self._errands.send(self._store.save_part, key, number, Part(found, self._now), stills)

    def _publish(self) -> None:
        publishing.publish(self._store, Archive(self._store))
        self._store.keep_only(video.key for video in self._store.videos().values())

    def _check_room(self) -> None:
        with explained(self._store.folder):
            disk = shutil.disk_usage(self._store.folder)
        if disk.free < min(RESERVE, disk.total / 2):
            raise OutputError(
                f"stopped recording: the disk of {self._store.folder} is nearly full"
                f" ({disk.free / 1e6:.0f} MB left)"
            )

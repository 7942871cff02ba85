"""`--record-sightings`: the sightings of a running source, and clips of what moves in it."""

import logging
import math
import shutil
import time
import uuid
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from livecam.archive import publishing
from livecam.archive.album import Album
from livecam.archive.clips import MARGIN_SECONDS
from livecam.archive.clocks import clock_of
from livecam.archive.sightings import Archive, camera_of
from livecam.archive.store import Store
from livecam.archive.videos import Content, Part, Video, VideoIndex, between
from livecam.errors import OutputError
from livecam.files.targets import Target, explained, make_folder
from livecam.frame import Frame
from livecam.machines.tracking import joining, records
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.result import FrameResult
from livecam.runtime.threads import SerialQueue
from livecam.sinks.recorder import PrerollRecorder
from livecam.sinks.results import Renderer
from livecam.sources.source import Reader
from livecam.sources.video import VideoReader

# Recording stops with this much room left, or half of a very small disk.
RESERVE_BYTES = 500_000_000
_DISK_CHECK_SECONDS, _SAVE_SECONDS = 0.25, 5.0
# Writing the tables of a large folder takes at most this share of the time.
_PUBLISHING_SHARE = 0.1
# The wall clock has jumped, or the computer has slept, when it strays this far from the frames'.
_CLOCK_JUMP_SECONDS = 10.0

log = logging.getLogger(__name__)


class SightingSink:
    def __init__(self, store: Store, source: Reader, renderer: Renderer, crf: int) -> None:
        self._renderer = renderer
        self._store = store
        self._source = source
        make_folder(store.folder / "clips")
        self._check_room()
        self._recorder = PrerollRecorder(source, crf, MARGIN_SECONDS)
        self._queue = SerialQueue("sightings", 8)
        self._video: Video | None = None
        self._clip: tuple[str, float] | None = None
        self._now = self._checked = self._saved = self._next_publishing = 0.0
        self._known = _known_file(store, source)
        self._part = max(store.part_numbers(self._known.scan), default=-1) if self._known else -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._end_run()
            self._recorder.finish(quietly=failure is not None)
        finally:
            self._queue.finish(self._publish, quietly=failure is not None)

    @property
    def seconds(self) -> float | None:
        """How long the clip under way is."""
        return self._now - self._clip[1] if self._clip else None

    def write(self, result: FrameResult) -> None:
        frame = result.frame
        if self._video is None or frame.jumped or self._has_lost_the_clock(frame):
            self._end_run()
            self._begin_run(frame)
            if result.areas and self._video:
                self._queue.send(
                    self._store.save_areas, [camera_of(self._video)], result.areas.areas
                )
        self._now = frame.time + frame.duration
        # Ignored machines are stored too, so that they count if the area is moved.
        machines = result.machines + (result.areas.ignored if result.areas else [])
        self._album.add(frame, machines)
        self._tracks.add(frame, machines)
        self._recorder.write(self._renderer.clip_frame(result, self._recorder.size), frame)
        idle_from = self._tracks.last_motion + records.IDLE_SECONDS
        if result.machines and frame.time < idle_from and not self._is_recorded(frame.time):
            self._wanted_until = min(frame.time + MARGIN_SECONDS, idle_from)
        if frame.time < self._wanted_until:
            self._clip = self._clip or self._start_clip(frame)
        elif self._clip:
            self._stop_clip()
        if frame.time - self._checked >= _DISK_CHECK_SECONDS:
            self._checked = frame.time
            self._check_room()
        if frame.time - self._saved >= _SAVE_SECONDS:
            self._save()

    def _has_lost_the_clock(self, frame: Frame) -> bool:
        began = self._video.began if self._video and self._source.live else None
        return began is not None and abs(_zero_of(frame) - began.timestamp()) > _CLOCK_JUMP_SECONDS

    def _is_recorded(self, time: float) -> bool:
        """By an earlier run over the same file, or before a seek."""
        recordings = self._known.recordings if self._known else []
        return any(start <= time < end for _, start, end in recordings)

    def _begin_run(self, frame: Frame) -> None:
        key = uuid.uuid4().hex[:16]
        self._video = self._known or Video(key, self._source.name, scan=key, wanted_scan=key)
        if self._source.live:
            began = datetime.fromtimestamp(_zero_of(frame), UTC)
            self._video = replace(self._video, clock=began.isoformat())
        self._album = Album()
        self._tracks = TrackRecorder(self._album.illustrated)
        self._part = self._part + 1
        self._wanted_until = -math.inf
        self._checked = frame.time
        self._saved = frame.time
        self._began = frame.time
        self._published = object()

    def _end_run(self) -> None:
        if self._video:
            self._tracks.close(self._now)
            self._stop_clip(restart=True)
            self._known = self._known and self._video
            self._video = None

    def _start_clip(self, frame: Frame) -> tuple[str, float]:
        target = Target.fresh(self._store.folder / "clips", ".mp4")
        log.info("Recording %s", target.path)
        return f"clips/{target.path.name}", self._recorder.start(target)

    def _stop_clip(self, restart: bool = False) -> None:
        self._video = self._with_clip()
        self._clip = None
        self._recorder.stop(restart)
        self._save()

    def _with_clip(self) -> Video:
        assert self._video is not None
        clips = [(*self._clip, self._now)] if self._clip else []
        recordings = [*self._video.recordings, *clips]
        length = max(self._video.length, self._now)
        return replace(self._video, recordings=recordings, length=length)

    def _save(self) -> None:
        """Tracks that nothing can join any more become a part of their own, and leave memory."""
        recorder = self._tracks
        video = self._with_clip()
        self._saved = self._now
        self._queue.send(self._store.save_video, video)
        if len(recorder.tracks) >= 2 * joining.JOINABLE_TRACKS:
            old = recorder.tracks[: -joining.JOINABLE_TRACKS]
            del recorder.tracks[: len(old)]
            self._save_part(video, self._part + 1, recorder.so_far())
            self._save_part(video, self._part, old)
            self._part += 1
        latest = recorder.so_far()
        self._save_part(video, self._part, latest)
        self._album.keep_only(recorder.tracks)
        state = [(track.start, track.end, track.machine.brand) for track in latest], self._clip
        is_behind = state != self._published or self._store.in_use
        if is_behind and time.monotonic() >= self._next_publishing:
            self._published = state
            self._queue.send(self._publish)

    def _save_part(self, video: Video, number: int, found: list[records.TrackRecord]) -> None:
        if not video.cuts:  # Otherwise `scan` has been through all of it.
            part = Part(found, between(self._began, self._now, self._tracks.outages))
            self._queue.send(
                self._store.save_part, video.scan, number, part, self._album.jpegs_of(found)
            )

    def _publish(self) -> None:
        began = time.monotonic()
        publishing.take_edits(self._store)
        publishing.publish(self._store, Archive(self._store))
        self._next_publishing = began + (time.monotonic() - began) / _PUBLISHING_SHARE

    def _check_room(self) -> None:
        with explained(self._store.folder):
            disk = shutil.disk_usage(self._store.folder)
        if disk.free < min(RESERVE_BYTES, disk.total / 2):
            raise OutputError(
                f"stopped recording: the disk of {self._store.folder} is nearly full"
                f" ({disk.free / 1e6:.0f} MB left)"
            )


def _zero_of(frame: Frame) -> float:
    """The Unix time of a live source's time 0."""
    waited = time.monotonic() - frame.arrived if frame.arrived else 0.0
    return time.time() - waited - frame.time


def _known_file(store: Store, source: Reader) -> Video | None:
    """Runs over one file share its record, so that what they both see counts once."""
    path = source.address
    if not isinstance(path, Path):
        return None
    content = Content.of(path)
    known = VideoIndex(store.videos().values()).holding(path, content)
    if known and known.scan:
        return known
    key = content.key
    video = Video(key, source.name, content=content, scan=key, wanted_scan=key)
    with closing(VideoReader.of_file(path)) as reader:
        return video.with_clock(clock_of(path.absolute(), reader.clock_tags()))

"""The sightings of a running source, and clips of what moves in it."""

import logging
import math
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, Self

from livecam.archive import listing, publishing
from livecam.archive.clips import MARGIN_SECONDS
from livecam.archive.clocks import clock_of
from livecam.archive.store import Store
from livecam.archive.track_log import Changes, TrackLog
from livecam.archive.videos import Content, Video, VideoIndex
from livecam.errors import OutputError
from livecam.files.targets import Target, explained, make_folder
from livecam.frame import Frame
from livecam.machines.areas import Areas
from livecam.machines.tracking import records
from livecam.result import FrameResult
from livecam.runtime.threads import Ration, SerialQueue
from livecam.sinks.recorder import PrerollRecorder
from livecam.sinks.results import Renderer
from livecam.sources.source import Reader
from livecam.sources.video import VideoReader

RESERVE_BYTES = 500_000_000
"""Recording stops with this much room left, or half of a very small disk."""
_DISK_CHECK_SECONDS, _SAVE_SECONDS = 0.25, 3.0
# A longer clip goes on in a new file, so that old ones can be deleted.
_LONGEST_CLIP_SECONDS = 600.0
# Writing the tables of a large folder takes at most this share of a run's time.
_PUBLISHING_SHARE = 0.1
# The wall clock has jumped, or the computer has slept, when it strays this far from the frames'.
_CLOCK_JUMP_SECONDS = 10.0

log = logging.getLogger(__name__)


class ClipRecorder(Protocol):
    """It keeps the last seconds, so that a clip can begin in the past. Times are the source's."""

    def write(self, result: FrameResult) -> bool:
        """Returns whether the clip under way can go on."""

    def start(self, target: Target, /) -> float:
        """Returns the time at which the clip begins."""

    def stop(self, until: float, restart: bool, /) -> float:
        """Returns the time at which it ends. `restart` is for a source whose time has jumped."""

    def finish(self, quietly: bool) -> None: ...


class SightingSink:
    """`may_record` is asked now and then whether there is room for clips. `save` is called on a
    thread of its own."""

    def __init__(
        self,
        store: Store,
        source: Reader,
        recorder: ClipRecorder,
        may_record: Callable[[], bool],
        save: Callable[[Changes], None],
    ) -> None:
        self._folder = store.folder
        self._source = source
        self._recorder = recorder
        self._may_record = may_record
        self._save_changes = save
        make_folder(store.folder / "clips")
        self._has_room = may_record()
        self._queue = SerialQueue("sightings", 8)
        self.log: TrackLog | None = None
        self._clip: tuple[str, float] | None = None
        self._checked = self._saved = 0.0
        self._wanted_until = -math.inf
        self._known = _known_file(store, source)
        self._part = max(store.part_numbers(self._known.scan), default=-1) if self._known else -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._end_run()
            self._recorder.finish(quietly=failure is not None)
        finally:
            self._queue.finish(lambda: self._save_changes(Changes()), quietly=failure is not None)

    @property
    def clip_name(self) -> str | None:
        return clip[0] if (clip := self._clip) else None

    @property
    def seconds(self) -> float | None:
        """How long the clip under way is."""
        return self.log.now - self._clip[1] if self.log and self._clip else None

    def write(self, result: FrameResult) -> None:
        frame = result.frame
        if self.log is None or frame.jumped or self._has_lost_the_clock(frame):
            self._end_run()
            self._begin_run(frame)
        assert self.log is not None
        # Ignored machines are stored too, so that they count if the area is moved.
        self.log.add(frame, result.machines + (result.areas.ignored if result.areas else []))
        self._record(result, self.log)
        if frame.time - self._checked >= _DISK_CHECK_SECONDS:
            self._checked = frame.time
            self._has_room = self._may_record()
            self.log.album.is_frugal = not self._has_room
        if frame.time - self._saved >= _SAVE_SECONDS:
            self._save()

    def pause(self) -> None:
        """No frames are coming, so that what is held back is saved now."""
        if self.log and (self._clip or self._saved < self.log.now):
            self._stop_clip()

    def _record(self, result: FrameResult, tracks: TrackLog) -> None:
        time = result.frame.time
        moved = (tracks.recorder.last_motion[machine.id] for machine in result.machines)
        idle_from = max(moved, default=-math.inf) + records.IDLE_SECONDS
        if time < idle_from and not self._is_recorded(time):
            self._wanted_until = min(time + MARGIN_SECONDS, idle_from)
        is_wanted = time < self._wanted_until and self._has_room
        if self._clip and (not is_wanted or time - self._clip[1] > _LONGEST_CLIP_SECONDS):
            self._stop_clip()
        if not self._recorder.write(result):
            self._stop_clip()
        if is_wanted and not self._clip:
            target = Target.fresh(self._folder / "clips", ".mp4")
            log.info("Recording %s", target.path)
            self._clip = f"clips/{target.path.name}", self._recorder.start(target)

    def _has_lost_the_clock(self, frame: Frame) -> bool:
        began = self.log.video.began if self.log and self._source.live else None
        return began is not None and abs(_zero_of(frame) - began.timestamp()) > _CLOCK_JUMP_SECONDS

    def _is_recorded(self, time: float) -> bool:
        """By an earlier run over the same file, or before a seek."""
        recordings = self._known.recordings if self._known else []
        return any(start <= time < end for _, start, end in recordings)

    def _begin_run(self, frame: Frame) -> None:
        key = uuid.uuid4().hex[:16]
        video = self._known or Video(key, self._source.name, scan=key, wanted_scan=key)
        if self._source.live:
            video = replace(video, clock=datetime.fromtimestamp(_zero_of(frame), UTC).isoformat())
        self.log = TrackLog(video, self._part + 1, frame.time)
        self._wanted_until = -math.inf
        self._checked = self._saved = frame.time

    def _end_run(self) -> None:
        if self.log:
            self.log.recorder.close(self.log.now)
            self._stop_clip(restart=True)
            self._known = self._known and self.log.video
            self._part = self.log.last_number
            self.log = None

    def _stop_clip(self, restart: bool = False) -> None:
        assert self.log is not None
        end = self._recorder.stop(min(self._wanted_until, self.log.now), restart)
        if self._clip:
            self.log.note_clip(*self._clip, end)
        self._clip = None
        self._save(is_final=True)

    def _save(self, is_final: bool = False) -> None:
        assert self.log is not None
        self._saved = self.log.now
        if self._clip:
            self.log.note_clip(*self._clip, self.log.now)
        if changes := self.log.changes(is_final):
            self._queue.send(self._save_changes, changes)


def sighting_sink(
    store: Store, source: Reader, areas: Areas, renderer: Renderer, crf: int
) -> SightingSink:
    """For `--record-sightings`, which writes the tables as it goes, and stops at a full disk."""
    ration = Ration(_PUBLISHING_SHARE)

    def may_record() -> bool:
        if lack := lack_of_room(store.folder):
            raise OutputError(f"stopped recording: the disk of {store.folder} {lack}")
        return True

    def save(changes: Changes) -> None:
        is_last = not changes.videos
        changes.save(store)
        if is_last or ration.is_due:
            with ration:
                publishing.take_edits(store)
                listing.bring_up_to_date(store)
                publishing.publish(store)

    if areas:
        store.save_areas([source.name], areas)
    recorder = PrerollRecorder(source, renderer.clip_frame, crf, MARGIN_SECONDS)
    return SightingSink(store, source, recorder, may_record, save)


def lack_of_room(folder: Path, reserve_bytes: float | None = None) -> str | None:
    with explained(folder):
        disk = shutil.disk_usage(folder)
    if disk.free < (reserve_bytes or min(RESERVE_BYTES, disk.total / 2)):
        return f"is nearly full ({disk.free / 1e6:,.0f} MB left)"
    return None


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

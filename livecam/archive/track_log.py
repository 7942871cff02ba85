"""The tracks of a running source on their way into the store. Only what has changed is written,
and a track leaves memory once nothing can join it, so a run may last for any time."""

import math
import uuid
from dataclasses import dataclass, field, replace

from livecam.archive.album import Album
from livecam.archive.store import Store
from livecam.archive.videos import Part, Video, between
from livecam.frame import Frame
from livecam.machines.machine import Machine
from livecam.machines.tracking import joining
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.machines.tracking.records import IDLE_SECONDS, Span, TrackRecord

# A camera's run is stored as one video for each hour, so that a change is quick to place.
HOUR_SECONDS = 3600
# While no track changes, the time for which there was a picture is saved only this often.
_QUIET_SAVE_SECONDS = 60.0
_REMEMBERED_CLIPS = 4


@dataclass
class Changes:
    videos: dict[str, Video] = field(default_factory=dict)
    parts: dict[tuple[str, int], tuple[Part, dict[str, bytes]] | None] = field(default_factory=dict)
    """By their video's key and their number, with their JPEGs. None takes a part away."""

    def add(self, later: "Changes") -> None:
        self.videos |= later.videos
        self.parts |= later.parts

    def save(self, store: Store) -> None:
        """After a failure they are still here."""
        with store.transaction():
            for (key, number), part in self.parts.items():
                if self.videos[key].cuts:  # `scan` has been through all of it.
                    continue
                if part is None:
                    store.forget_part(self.videos[key], number)
                else:
                    store.save_part(self.videos[key], number, *part)
            for video in self.videos.values():
                store.save_video(video)
        self.videos.clear()
        self.parts.clear()


@dataclass(frozen=True)
class _Saved:
    hour: int
    number: int
    track: TrackRecord


class TrackLog:
    """Each track is a part of the hour in which it began. Part `first_number` holds no track,
    but the time for which that hour had a picture."""

    def __init__(self, video: Video, first_number: int, began: float) -> None:
        self.album = Album()
        self.recorder = TrackRecorder(self.album.illustrated)
        self.video = video
        """Of a camera, the pattern for each hour's."""
        self.now = began
        self.last_number = self._first_number = first_number
        self._began = began
        self._saved_until = -math.inf
        self._hours: dict[int, Video] = {}
        self._saved: dict[tuple[int, float], _Saved] = {}
        self._clips: dict[str, Span] = {}
        self._has_new_clip = False

    def add(self, frame: Frame, machines: list[Machine]) -> None:
        self.now = frame.time + frame.duration
        self.album.add(frame, machines)
        self.recorder.add(frame, machines)

    def note_clip(self, name: str, start: float, end: float) -> None:
        self._has_new_clip |= self._clips.get(name) != (start, end)
        self._clips[name] = start, end
        self._clips = dict(list(self._clips.items())[-_REMEMBERED_CLIPS:])

    def changes(self, is_final: bool = False) -> Changes | None:
        """Since the last call."""
        tracks = {(track.machine.id, track.start): track for track in self.recorder.so_far()}
        before = self._saved
        self._saved = {key: self._with_place(one, before.get(key)) for key, one in tracks.items()}
        changed = [one for key, one in self._saved.items() if one is not before.get(key)]
        joined_to_others = [one for key, one in before.items() if key not in tracks]
        is_due = is_final or self.now - self._saved_until >= _QUIET_SAVE_SECONDS
        if not (changed or joined_to_others or self._has_new_clip or is_due):
            return None
        parts: dict[tuple[int, int], tuple[Part, dict[str, bytes]] | None]
        parts = {(one.hour, one.number): None for one in joined_to_others}
        for one in changed:
            pictured = between(one.track.start, one.track.end, self.recorder.outages)
            parts[one.hour, one.number] = (
                Part([one.track], pictured),
                self.album.jpegs_of([one.track]),
            )
        for hour in {self._hour_of(max(self._saved_until, self._began)), self._hour_of(self.now)}:
            parts[hour, self._first_number] = Part([], self._pictured_in(hour)), {}
        videos = {hour: self._video_of(hour) for hour, _ in parts}
        self._saved_until = self.now
        self._has_new_clip = False
        self._forget_the_past()
        return Changes(
            {video.key: video for video in videos.values()},
            {(videos[hour].key, number): part for (hour, number), part in parts.items()},
        )

    def _with_place(self, track: TrackRecord, old: _Saved | None) -> _Saved:
        if old:
            return old if old.track is track else replace(old, track=track)
        self.last_number += 1
        return _Saved(self._hour_of(track.start), self.last_number, track)

    def _hour_of(self, time: float) -> int:
        return int(time // HOUR_SECONDS) if self.video.is_live else 0

    def _pictured_in(self, hour: int) -> list[Span]:
        end = min(self.now, (hour + 1) * HOUR_SECONDS) if self.video.is_live else self.now
        return between(max(self._began, hour * HOUR_SECONDS), end, self.recorder.outages)

    def _video_of(self, hour: int) -> Video:
        """With the clips in which one of its tracks came or moved."""
        video = self._hours.get(hour, self.video)
        if video.is_live and hour not in self._hours:
            key = uuid.uuid4().hex[:16]
            video = replace(video, key=key, scan=key, wanted_scan=key)
        tracks = [one.track for one in self._saved.values() if one.hour == hour]
        spans = [span for one in tracks for span in [(one.start, one.start), *one.motion_spans]]
        recordings = {name: (start, end) for name, start, end in video.recordings}
        for name, (start, end) in self._clips.items():
            if not video.is_live or any(a < end and b + IDLE_SECONDS > start for a, b in spans):
                recordings[name] = start, end
        listed = [(name, *span) for name, span in recordings.items()]
        video = replace(video, recordings=listed, length=max(video.length, self.now))
        self._hours[hour] = video
        if not video.is_live:
            self.video = video
        return video

    def _forget_the_past(self) -> None:
        recorder = self.recorder
        for track in recorder.tracks[: -joining.JOINABLE_TRACKS]:
            self._saved.pop((track.machine.id, track.start), None)
        del recorder.tracks[: -joining.JOINABLE_TRACKS]
        self.album.keep_only(recorder.tracks)
        # A track that is not shown yet may have begun in the hour before.
        hours = {one.hour for one in self._saved.values()}
        hours |= {self._hour_of(self.now), self._hour_of(self.now) - 1}
        self._hours = {hour: video for hour, video in self._hours.items() if hour in hours}
        recorder.outages = [
            span for span in recorder.outages if span[1] > min(hours) * HOUR_SECONDS
        ]

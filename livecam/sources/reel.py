"""Stretches of one or more videos, read as one."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from livecam.frame import Frame
from livecam.sources.sound import ReadSoundtrack, Soundtrack, Timed
from livecam.sources.source import TIME_SLACK_SECONDS, Reader
from livecam.sources.video import VideoReader


@dataclass(frozen=True)
class Stretch:
    path: Path
    start: float
    end: float
    began: datetime | None = None
    """The time of day at `start`."""


class Reel(Reader):
    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self.name = str(stretches[0].path)
        self.files = [stretch.path for stretch in stretches]
        self._placed: list[tuple[Stretch, float]] = []
        """Each stretch, with what to add to its times."""
        self.duration = 0.0
        for stretch in stretches:
            self._placed.append((stretch, self.duration - stretch.start))
            self.duration += stretch.end - stretch.start
        with closing(VideoReader.of_file(self.files[0])) as first:
            self.rate = first.rate
            self._has_sound = first.has_sound or any(map(_has_sound, dict.fromkeys(self.files[1:])))

    def frames(self, start: float) -> Generator[Frame]:
        for stretch, shift in self._placed:
            with closing(VideoReader.of_file(stretch.path)) as reader:
                for frame in reader.frames(max(stretch.start, start - shift)):
                    if frame.time >= stretch.end - TIME_SLACK_SECONDS:
                        break
                    time = max(frame.time, stretch.start)
                    clock = stretch.began and stretch.began + timedelta(
                        seconds=time - stretch.start
                    )
                    yield replace(frame, time=time + shift, clock=clock)

    def soundtrack(self) -> Soundtrack | None:
        return ReadSoundtrack(self._sound()) if self._has_sound else None

    def _sound(self) -> Generator[Timed]:
        """Decoded, since the files' codecs may differ."""
        for stretch, shift in self._placed:
            with closing(VideoReader.of_file(stretch.path)) as reader:
                track = reader.soundtrack()
            if track:
                with closing(track):
                    track.copyable = None
                    track.seek(stretch.start)
                    for time, piece in track.until(stretch.end):
                        if time >= stretch.start:
                            yield time + shift, piece


def _has_sound(path: Path) -> bool:
    with closing(VideoReader.of_file(path)) as reader:
        return reader.has_sound

"""`scan`: from folders of video to a folder of sightings, in steps that survive a kill."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from livecam.archive import publishing, tasks, videos
from livecam.archive.clips import ClipStyle, cut_clips
from livecam.archive.clocks import clock_of
from livecam.archive.content import Content
from livecam.archive.library import Library
from livecam.archive.sightings import Archive, Problem, Sighting
from livecam.archive.store import Store
from livecam.archive.videos import Video
from livecam.errors import LivecamError
from livecam.machines.detector import brand_list
from livecam.options import CRF, View, checked_choice, from_options
from livecam.pipeline import Pipeline, Settings
from livecam.progress import Progress, no_progress
from livecam.sinks.saving import Saving
from livecam.sources.folders import PathLike, as_paths, files_among
from livecam.sources.video import SUFFIXES
from livecam.workers import Workers, open_workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScanResult:
    sightings: list[Sighting]
    problems: list[Problem]
    videos: int
    """Of those given, how many there are, and how many needed no scanning."""
    unchanged: int


def scan(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    clips: bool = False,
    view: str = View.ORIGINAL,
    output_size: tuple[int, int] | int | None = None,
    crf: int = CRF.default,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> ScanResult:
    """Find the visits in videos, and write them into the folder `output`."""
    folder, saving = Path(os.path.abspath(output)), Saving(size=output_size, crf=CRF.checked(crf))
    listed = as_paths(paths)
    files = {
        Path(os.path.abspath(file)): root for file, root in files_among(listed, SUFFIXES).items()
    }
    given = _for_any_worker(from_options(Settings, "scan", settings))
    view = checked_choice("view", view, View).value
    style = ClipStyle(given.colors, given.pca, view, saving.size, saving.crf) if clips else None
    with (
        # Bad settings fail here, and not once for each video.
        Pipeline(given, names_needed=True, progress=progress),
        open_workers(jobs, scheduler) as workers,
        publishing.open_folder(folder, force) as store,
    ):
        job = _Scan(store, workers, given, progress)
        job.survey(files, named={os.path.abspath(path) for path in listed})
        scanned = job.scan_parts()
        publishing.take_edits(store)
        archive = Archive(store)
        archive.problems += cut_clips(store, archive, style, workers, progress)
        sightings = publishing.publish(store, archive)
    names = {archive.name_of(archive.videos[key]) for key in [*job.videos, *job.failures]}
    problems = [problem for problem in archive.problems if problem.file in names]
    count = len(job.videos) + len(job.failures)
    return ScanResult(sightings, problems, count, len(job.videos) - scanned)


def _for_any_worker(settings: Settings) -> Settings:
    """With paths that hold in another folder, and brands that can be read twice."""
    paths: dict[str, Any] = {
        name: os.path.abspath(path)
        for name in ("model", "liveries", "weights")
        if (path := getattr(settings, name))
    }
    return replace(settings, brands=brand_list(settings.brands), **paths)


@dataclass(frozen=True)
class _Scan:
    store: Store
    workers: Workers
    settings: Settings
    progress: Progress
    videos: dict[str, Video] = field(default_factory=dict)
    """Those that were given and can be read, by key."""
    failures: set[str] = field(default_factory=set)
    """A file that holds no video is stored with its path for a key."""

    def survey(self, files: dict[Path, Path], named: set[str]) -> None:
        """`files` has the folder of each. livecam's own clips count only if they are `named`."""
        known, own_clips = self.store.videos(), 0
        with self.progress("Opening", 2 * len(files)) as advance:
            contents = {}
            for path, content in self.workers.run(videos.content_of, files):
                contents[path] = content
                advance(1)
            new = self._recognised({path: contents[path] for path in files}, files, known)
            advance(len(files) - len(new))
            for video, outcome in self.workers.run(videos.surveyed, new):
                if isinstance(outcome, LivecamError):
                    self._fail(video.path, video.root, outcome)
                elif outcome[1] and video.path not in named:
                    own_clips += 1
                else:
                    self._save(outcome[0])
                advance(1)
        if own_clips:
            log.info("Clips that livecam made are no footage: passed over %d", own_clips)
        for video in known.values():
            is_failure = video.error and not video.scan and video.key not in self.videos
            mended = Path(video.path) in files and video.key not in self.failures
            if is_failure and (mended or not os.path.lexists(video.path)):
                self.store.forget_video(video.key)

    def scan_parts(self) -> int:
        """Returns the number of videos that needed any."""
        unfinished = [video for video in self.videos.values() if video.scan != video.wanted_scan]
        missing = {
            video.key: set(range(len(video.cuts))) - self.store.part_numbers(video.wanted_scan)
            for video in unfinished
        }
        todo = []
        for video in sorted(unfinished, key=lambda video: video.path):
            todo += [tasks.PartTask(video, n, self.settings) for n in sorted(missing[video.key])]
            if not missing[video.key]:
                self._save(replace(video, scan=video.wanted_scan))
        with self.progress("Scanning", sum(task.seconds for task in todo)) as advance:
            for task, outcome in self.workers.run(tasks.scan_part, todo):
                video = task.video
                if isinstance(outcome, LivecamError):
                    self._save(replace(video, error=str(outcome)))
                else:
                    self.store.save_part(video.wanted_scan, task.number, *outcome)
                    missing[video.key].remove(task.number)
                    if not missing[video.key]:
                        self._save(replace(video, scan=video.wanted_scan))
                advance(task.seconds)
        return len(unfinished)

    def _recognised(
        self,
        contents: dict[Path, Content | LivecamError],
        roots: dict[Path, Path],
        known: dict[str, Video],
    ) -> Sequence[Video]:
        """Takes in the videos that need no opening, and returns those that do."""
        library, digest = Library(known.values()), tasks.digest_of(self.settings)
        new: dict[str, Video] = {}
        for path, content in contents.items():
            here: dict[str, Any] = {"path": str(path), "root": os.path.abspath(roots[path])}
            if isinstance(content, LivecamError):
                self._fail(here["path"], here["root"], content)
                continue
            video = library.holding(path, content) or Video(content.key, content=content, **here)
            if video.content != content:
                cut_short = LivecamError(f"{path} is the start of a video that is listed whole")
                self._fail(here["path"], here["root"], cut_short)
                continue
            if video.path == here["path"] or not video.is_at_hand:  # Otherwise this is a copy.
                video = replace(video, **here)
            wanted = f"{content.key}-{digest}"
            if video.wanted_scan != wanted or video.error or video.key in new:
                new[video.key] = replace(video, wanted_scan=wanted)
            else:
                self.videos[video.key] = video = (
                    video if video.clock else _with_clock_of_path(video)
                )
                if video != known[video.key]:
                    self._save(video)
            library.add(new.get(video.key, video))
        return list(new.values())

    def _save(self, video: Video) -> None:
        self.videos[video.key] = video
        self.store.save_video(video)

    def _fail(self, path: str, root: str | None, error: LivecamError) -> None:
        self.failures.add(path)
        self.store.save_video(Video(path, path, root, error=str(error)))


def _with_clock_of_path(video: Video) -> Video:
    """A new name may tell what the old one did not."""
    clock = clock_of(Path(video.path), {})
    return video.with_clock(clock) if clock.began else video

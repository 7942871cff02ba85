"""`scan`: from folders of video to a folder of sightings, in steps that survive a kill."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from livecam.archive import listing, parts, placing, publishing
from livecam.archive.clips import ClipStyle, cut_clips
from livecam.archive.clocks import clock_of
from livecam.archive.counting import CrossingRow
from livecam.archive.sightings import Problem, Sighting
from livecam.archive.store import Store
from livecam.archive.videos import STORE_NAME, Content, Video, VideoIndex, camera_of
from livecam.errors import LivecamError, SourceError, UsageError
from livecam.files.folders import as_paths, files_among
from livecam.machines.areas import Areas
from livecam.machines.detector import Detector, options_digest
from livecam.options import DetectorOptions, PathLike, ScanOptions
from livecam.options.keywords import ScanKeywords
from livecam.runtime.progress import Progress, no_progress
from livecam.runtime.workers import Workers, open_workers
from livecam.sources.video import SUFFIXES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScanResult:
    sightings: list[Sighting]
    problems: list[Problem]
    videos: int
    """Of those given, how many there are, and how many needed no scanning."""
    unchanged: int
    crossings: list[CrossingRow]


@ScanOptions.documented
def scan(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    progress: Progress = no_progress,
    **keywords: Unpack[ScanKeywords],
) -> ScanResult:
    """List the sightings in videos. Call it again to resume, or to add new videos.

    Args:
        paths: Videos, and folders of them. With none, the folder is only counted again.
        output: The folder for the tables, stills, clips and report.
        progress: Is told how far the work is.
    """
    options = ScanOptions.from_keywords("scan", keywords)
    listed = as_paths(paths)
    areas = Areas.of(options)
    if areas and options.no_areas:
        raise UsageError("--no-areas has no meaning with --ignore, --zone or --line")
    files = _videos_among(listed, Path(output), recounts=bool(areas) or options.no_areas)
    style = ClipStyle.of(options) if options.clips else None
    if files:  # It fails here, not once for each video.
        Detector.load(options, progress, names_needed=True)
    with (
        open_workers(options) as workers,
        publishing.open_folder(Path(os.path.abspath(output)), options.force) as store,
    ):
        job = _Scan(store, workers, options.with_absolute_paths(), progress)
        if files:
            job.survey(files, named={os.path.abspath(path) for path in listed})
        if areas or options.no_areas:
            videos = job.videos or store.videos()
            store.save_areas(map(camera_of, videos.values()), areas)
        scanned = job.scan_parts()
        publishing.take_edits(store)
        listing.bring_up_to_date(store)
        uncut = cut_clips(store, style, workers, progress)
        publishing.publish(store, uncut)
        sightings = publishing.rows_of(store)
        crossings = list(listing.crossings(store))
        problems = placing.problems(store, [*job.videos, *job.failures]) + uncut
    count = len(job.videos) + len(job.failures)
    return ScanResult(sightings, problems, count, len(job.videos) - scanned, crossings)


def _videos_among(paths: list[Path], output: Path, recounts: bool) -> dict[Path, Path]:
    """Each with its folder. Areas can be counted again where no video is left."""
    if recounts and (output / STORE_NAME).is_file():
        paths = [path for path in paths if os.path.realpath(path) != os.path.realpath(output)]
        try:
            files = files_among(paths, SUFFIXES)
        except SourceError as error:
            log.info("Counting again from what is stored, without the videos: %s", error)
            return {}
    else:
        files = files_among(paths, SUFFIXES)
    return {Path(os.path.abspath(file)): root for file, root in files.items()}


@dataclass(frozen=True)
class _Scan:
    store: Store
    workers: Workers
    options: DetectorOptions
    progress: Progress
    videos: dict[str, Video] = field(default_factory=dict)
    """Those that were given and can be read, by key."""
    failures: set[str] = field(default_factory=set)
    """A file that holds no video is stored with its path for a key."""

    def survey(self, files: dict[Path, Path], named: set[str]) -> None:
        """`files` has the folder of each. livecam's own clips count only if they are `named`."""
        known = self.store.videos()
        own_clips = 0
        with self.progress("Opening", 2 * len(files)) as advance:
            contents = {}
            for path, content in self.workers.run(parts.content_of, files):
                contents[path] = content
                advance(1)
            new = self._recognised({path: contents[path] for path in files}, files, known)
            advance(len(files) - len(new))
            for video, outcome in self.workers.run(parts.surveyed, new):
                if isinstance(outcome, LivecamError):
                    self._fail(video.path, video.root, outcome)
                elif outcome[1] and video.path not in named:
                    own_clips += 1
                else:
                    self._save(outcome[0])
                advance(1)
        if own_clips:
            log.info("Skipped the clips that livecam made itself: %d", own_clips)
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
            todo += [parts.PartTask(video, n, self.options) for n in sorted(missing[video.key])]
            if not missing[video.key]:
                self._save(replace(video, scan=video.wanted_scan))
        with self.progress("Scanning", sum(task.seconds for task in todo)) as advance:
            for task, outcome in self.workers.run(parts.scan_part, todo):
                video = task.video
                if isinstance(outcome, LivecamError):
                    self._save(replace(video, error=str(outcome)))
                else:
                    self.store.save_part(video, task.number, *outcome)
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
        index = VideoIndex(known.values())
        digest = options_digest(self.options)
        new: dict[str, Video] = {}
        for path, content in contents.items():
            here: dict[str, Any] = {"path": str(path), "root": os.path.abspath(roots[path])}
            if isinstance(content, LivecamError):
                self._fail(here["path"], here["root"], content)
                continue
            video = index.holding(path, content) or Video(content.key, content=content, **here)
            if video.content != content:
                cut_short = LivecamError(
                    f"{path} is a cut-off copy of a video that is already listed"
                )
                self._fail(here["path"], here["root"], cut_short)
                continue
            if video.path == here["path"] or not video.is_at_hand:  # Otherwise this is a copy.
                video = replace(video, **here)
            wanted = f"{content.key}-{digest}"
            if video.wanted_scan != wanted or video.error or video.key in new:
                new[video.key] = replace(video, wanted_scan=wanted)
            else:
                if not video.clock:
                    video = _with_clock_of_path(video)
                self.videos[video.key] = video
                if video != known[video.key]:
                    self._save(video)
            index.add(new.get(video.key, video))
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

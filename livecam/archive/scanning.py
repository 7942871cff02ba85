"""`scan`: from folders of video to a folder of sightings, in steps that survive a kill."""

import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from livecam.archive import publishing, tasks, videos
from livecam.archive.sightings import Archive, Problem, Sighting
from livecam.archive.store import Store
from livecam.archive.videos import Video
from livecam.errors import LivecamError, SourceError
from livecam.machines.detector import brand_list
from livecam.options import CRF, View, checked_choice, from_options
from livecam.overlay.views import Look
from livecam.pipeline import Pipeline, Settings
from livecam.progress import Progress, no_progress
from livecam.sinks.saving import Saving
from livecam.sinks.target import explained, make_folder
from livecam.sources.folders import PathLike, files_among
from livecam.sources.video import SUFFIXES
from livecam.workers import Workers, open_workers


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
    folder, look = Path(os.path.abspath(output)), Look(checked_choice("view", view, View))
    saving = Saving(size=output_size, crf=CRF.checked(crf))
    files = files_among(paths, SUFFIXES, skip=folder / "clips")
    found = [Video(os.path.abspath(file), os.path.abspath(root)) for file, root in files.items()]
    given = _for_any_worker(from_options(Settings, "scan", settings))
    with (
        # Bad settings fail here, and not once for each video.
        Pipeline(given, names_needed=True, progress=progress),
        open_workers(jobs, scheduler) as workers,
        publishing.open_folder(folder, force) as store,
    ):
        job = _Scan(store, workers, given, progress)
        surveyed = job.survey(found)
        scanned = job.scan_parts(surveyed)
        archive = Archive(store)
        if clips:
            archive.problems += job.cut_clips(archive, look, saving)
        sightings = publishing.publish(store, archive)
        store.keep_only(video.key for video in store.videos().values())
    names = {archive.name_of(video) for video in found}
    problems = [problem for problem in archive.problems if problem.file in names]
    return ScanResult(sightings, problems, len(found), len(surveyed) - scanned)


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

    def survey(self, found: Sequence[Video]) -> list[Video]:
        """The readable videos, each with its parts laid out."""
        known, digest = self.store.videos(), tasks.digest_of(self.settings)
        ready, new = [], []
        for video in found:
            try:
                video = replace(video, stamp=videos.stamp_of(Path(video.path), digest))
            except SourceError as error:
                self._fail(video, error, known.get(video.path))
                continue
            old = known.get(video.path)
            if old and old.stamp == video.stamp and not old.error:
                ready.append(old)
            else:
                new.append(video)
        with self.progress("Opening", len(new)) as advance:
            for video, outcome in self.workers.run(videos.surveyed, new):
                if isinstance(outcome, LivecamError):
                    self._fail(video, outcome, known.get(video.path))
                else:
                    self.store.save_video(video.path, outcome)
                    ready.append(outcome)
                advance(1)
        self._forget_renamed(known, {video.key for video in ready}, {video.path for video in found})
        return ready

    def scan_parts(self, surveyed: Sequence[Video]) -> int:
        """Returns the number of videos that needed any."""
        orders = [
            tasks.PartOrder(video, number, self.settings)
            for video in sorted(surveyed, key=lambda video: video.path)
            for number in sorted(set(range(len(video.cuts))) - self.store.parts(video.key).keys())
        ]
        with self.progress("Scanning", sum(order.seconds for order in orders)) as advance:
            for order, outcome in self.workers.run(tasks.scan_part, orders):
                if isinstance(outcome, LivecamError):
                    self.store.save_video(
                        order.video.path, replace(order.video, error=str(outcome))
                    )
                else:
                    self.store.save_part(order.video.key, order.number, *outcome)
                advance(order.seconds)
        return len({order.video.path for order in orders})

    def cut_clips(self, archive: Archive, look: Look, saving: Saving) -> list[Problem]:
        folder, written = self.store.folder, self.store.written()
        drafts, problems = folder / ".drafts", []
        recipe = repr(
            (self.settings.colors, self.settings.pca, look.view.value, saving.size, saving.crf)
        )
        orders: list[tasks.ClipOrder] = []
        notes: dict[str, tuple[str, dict[str, Any]]] = {}
        for entry in archive.entries:
            name, stretches = publishing.clip_name(entry), entry.stretches()
            sources = [[str(stretch.path), stretch.start, stretch.end] for stretch in stretches]
            note = {"recipe": recipe, "sources": sources}
            done = written.get(name) == note and (folder / name).exists()
            if entry.home[0].video.root and not done and all(s.path.exists() for s in stretches):
                draft = drafts / f"{uuid.uuid4().hex}.mp4"
                orders.append(tasks.ClipOrder(name, stretches, self.settings, look, saving, draft))
                notes[name] = archive.name_of(entry.home[0].video), note
        make_folder(drafts)
        make_folder(folder / "clips")
        with self.progress("Cutting clips", sum(order.seconds for order in orders)) as advance:
            for order, outcome in self.workers.run(tasks.cut_clip, orders):
                file, note = notes[order.name]
                if isinstance(outcome, LivecamError):
                    problems.append(Problem(file, f"no clip of {file}: {outcome}", failed=True))
                else:
                    with explained(folder / order.name):
                        os.replace(order.draft, folder / order.name)
                    self.store.note_written({order.name: note})
                advance(order.seconds)
        shutil.rmtree(drafts, ignore_errors=True)
        return problems

    def _fail(self, video: Video, error: LivecamError, old: Video | None) -> None:
        """What was found in a video is kept when the video itself is deleted."""
        if os.path.lexists(video.path) or old is None or old.error:
            self.store.save_video(video.path, replace(video, error=str(error)))

    def _forget_renamed(self, known: dict[str, Video], keys: set[str], given: set[str]) -> None:
        for id, video in known.items():
            gone = video.root and id not in given and not os.path.lexists(video.path)
            if gone and (video.key in keys or video.error):
                self.store.forget_video(id)

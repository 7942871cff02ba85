"""A sighting's clip, drawn from its stored path and name, so that it agrees with the table."""

import json
import shutil
import uuid
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from livecam.archive.chains import Chain, Link
from livecam.archive.sightings import Archive, PlacedTrack, Problem, StoredSighting
from livecam.archive.store import Store
from livecam.color.palette_files import fixed_palette
from livecam.errors import InUseError
from livecam.files.targets import Target, explained, make_folder, move_over
from livecam.frame import Frame
from livecam.imaging.images import Image, Size, clip_size, hex_color, letterboxed, size_of
from livecam.machines.areas import AreaReport, Areas
from livecam.machines.machine import Machine
from livecam.machines.tracking.records import IDLE_SECONDS, TrackRecord, machines_at, merged_spans
from livecam.options import ClipOptions, PipelineOptions, RenderOptions, Style
from livecam.pipeline import Pipeline
from livecam.result import FrameResult
from livecam.runtime.progress import Advance, Progress
from livecam.runtime.workers import Workers, check_stop, report_share
from livecam.sinks.results import ClipSink, Renderer
from livecam.sources.reel import Reel, Stretch
from livecam.sources.source import TIME_SLACK_SECONDS, Source

MARGIN_SECONDS = 3.0
"""Before and after a track."""


@dataclass(frozen=True)
class ClipStyle:
    colors: int | str
    pca: int | None
    view: str
    size: Any
    """A width and a height, or a long side."""
    crf: int
    style: str | None = Style.PLAIN
    """This and those below have the defaults of format 1."""
    palette: list[str] | None = None
    hud: Any = True
    mirror: bool = False

    @classmethod
    def of(cls, options: ClipOptions) -> Self:
        palette = None
        if options.use_palette is not None:
            palette = list(map(hex_color, fixed_palette(options.use_palette)))
        return cls(
            options.colors,
            options.pca,
            options.view,
            options.output_size,
            options.crf,
            options.style,
            palette,
            list(options.parts),
            options.mirror,
        )


@dataclass(frozen=True, eq=False)
class ClipTask:
    name: str
    stretches: list[Stretch]
    tracks: list[list[TrackRecord] | None]
    """For each stretch, on the clock of its video; None for a clip that is annotated already."""
    style: ClipStyle
    draft: Path
    areas: list[Areas]
    """For each stretch."""

    @property
    def seconds(self) -> float:
        return sum(stretch.end - stretch.start for stretch in self.stretches)


def clip_name(stored: StoredSighting) -> str:
    return f"clips/{stored.identity.stem}.mp4"


class _StoredTracks:
    """Stands in for the detector, so that a clip shows what the table says."""

    def __init__(self, task: ClipTask) -> None:
        self._task = task
        lengths = (stretch.end - stretch.start for stretch in task.stretches[:-1])
        self._starts = [0.0, *accumulate(lengths)]

    def is_ready(self, _frame: Frame, _timeout: float) -> bool:
        return True

    def update(self, frame: Frame) -> list[Machine]:
        index = self.stretch_at(frame)
        time = frame.time - self._starts[index] + self._task.stretches[index].start
        return machines_at(time, self._task.tracks[index] or [])

    def stretch_at(self, frame: Frame) -> int:
        return bisect_right(self._starts, frame.time + TIME_SLACK_SECONDS) - 1

    def areas_at(self, frame: Frame) -> Areas:
        return self._task.areas[self.stretch_at(frame)]

    def is_annotated(self, frame: Frame) -> bool:
        return self._task.tracks[self.stretch_at(frame)] is None

    def close(self) -> None:
        pass


class _ClipRenderer(Renderer):
    def __init__(self, style: ClipStyle, tracks: _StoredTracks) -> None:
        options = RenderOptions(view=style.view, hud=style.hud, mirror=style.mirror)
        super().__init__(options, tuple(style.size) if isinstance(style.size, list) else style.size)
        self._tracks = tracks

    def clip_frame(self, result: FrameResult, size: Size | None) -> Image:
        if self._tracks.is_annotated(result.frame):
            return letterboxed(
                result.frame.image, size or clip_size(size_of(result.image), self._size)
            )
        report = AreaReport(self._tracks.areas_at(result.frame))
        return super().clip_frame(replace(result, areas=report), size)


def cut_clip(task: ClipTask) -> None:
    """A worker that was lost may have begun its file."""
    write_clip(
        task, Target(task.draft, force=True), lambda seconds: report_share(seconds / task.seconds)
    )


def write_clip(task: ClipTask, target: Target, advance: Advance) -> None:
    style = task.style
    tracks = _StoredTracks(task)
    options = PipelineOptions(
        colors=style.colors, pca=style.pca, style=style.style, use_palette=style.palette
    )
    with (
        target,
        Source(Reel(task.stretches)) as source,
        Pipeline.with_tracker(options, tracks) as pipeline,
        ClipSink(target, source, _ClipRenderer(style, tracks), style.crf) as sink,
    ):
        pipeline.run(source, sink, check_stop, advance)


def cut_clips(
    store: Store, style: ClipStyle | None, workers: Workers, progress: Progress
) -> list[Problem]:
    """With a style, every sighting gets a clip. Without, those that have one keep it up to date."""
    if not (style or store.run("SELECT 1 FROM written WHERE record LIKE '{%' LIMIT 1")):
        return []
    with store.lock("clips"):
        return _cut_outdated(store, style, workers, progress)


def _cut_outdated(
    store: Store, style: ClipStyle | None, workers: Workers, progress: Progress
) -> list[Problem]:
    archive = Archive(store)
    folder = store.folder
    drafts = store.folder / ".drafts"
    problems = []
    planned = dict(_outdated(archive, store.written(), style, folder))
    if not planned:
        return []
    make_folder(drafts)
    make_folder(folder / "clips")
    with progress("Cutting clips", sum(task.seconds for task in planned)) as advance:
        for task, outcome in workers.run(cut_clip, planned, lambda task: task.seconds, advance):
            if failure := outcome or _put_in_place(task, folder):
                file = archive.links[planned[task]["sources"][0][0]].name
                problems.append(Problem(file, f"no clip of {file}: {failure}", failed=True))
            else:
                store.note_written({task.name: planned[task]})

    shutil.rmtree(drafts, ignore_errors=True)
    return problems


def _put_in_place(task: ClipTask, folder: Path) -> InUseError | None:
    try:
        with explained(folder / task.name):
            move_over(task.draft, folder / task.name)
    except InUseError as error:
        return error
    return None


def _outdated(
    archive: Archive, written: dict[str, Any], style: ClipStyle | None, folder: Path
) -> Iterator[tuple[ClipTask, dict[str, Any]]]:
    """Each with the note to keep on it."""
    is_at_hand = cache(lambda key: archive.links[key].video.is_at_hand)
    drawn = named_tracks(archive)
    for stored in archive.sightings:
        name = clip_name(stored)
        old = written.get(name) if (folder / name).exists() else None
        if not (style or old):
            continue
        cuts = list(worth_watching(stored.members))
        tracks = [tracks_within(drawn[chain], link, start, end) for chain, link, start, end in cuts]
        own_style = style or ClipStyle(**written[name]["style"])
        note = {
            "style": asdict(own_style),
            "sources": [[link.video.key, start, end] for _, link, start, end in cuts],
            "labels": [[track.machine.title for track in group] for group in tracks],
        }
        note = json.loads(json.dumps(note))
        if cuts and note != old and all(is_at_hand(key) for key, *_ in note["sources"]):
            stretches = [stretch_of(link, start, end) for _, link, start, end in cuts]
            draft = folder / ".drafts" / f"{uuid.uuid4().hex}.mp4"
            areas = [archive.areas_of(link.video) for _, link, _, _ in cuts]
            yield ClipTask(name, stretches, [*tracks], own_style, draft, areas), note


def named_tracks(archive: Archive) -> dict[Chain, list[TrackRecord]]:
    """Each with the name of its sighting."""
    tracks = defaultdict(list)
    for stored in archive.sightings:
        for member in stored.members:
            tracks[member.chain].append(replace(member.track, machine=stored.machine))
    return tracks


def stretch_of(link: Link, start: float, end: float) -> Stretch:
    return Stretch(Path(link.video.path), start, end, link.clock_at(start))


def worth_watching(members: Sequence[PlacedTrack]) -> Iterator[tuple[Chain, Link, float, float]]:
    """The tracks with their margins, less the times when their machine has long stood still."""
    for chain in dict.fromkeys(member.chain for member in members):
        spans = [
            (
                max(start, track.start) - MARGIN_SECONDS,
                min(end + IDLE_SECONDS, track.end + MARGIN_SECONDS),
            )
            for track in (member.track for member in members if member.chain is chain)
            for start, end in [(track.start, track.start), *track.motion_spans]
        ]
        for span in merged_spans(spans, 0):
            for link, start, end in chain.over_files(span):
                yield chain, link, round(start, 3), round(end, 3)


def tracks_within(
    tracks: list[TrackRecord], link: Link, start: float, end: float
) -> list[TrackRecord]:
    shown = (v for v in tracks if v.start < end + link.offset and v.end > start + link.offset)
    return [track.shifted(-link.offset) for track in shown]

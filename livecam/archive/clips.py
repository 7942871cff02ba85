"""A sighting's clip, drawn from its stored path and name, so that it agrees with the table."""

import json
import shutil
import uuid
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from livecam.archive.chains import Chain, Link
from livecam.archive.sightings import Archive, Problem, StoredSighting
from livecam.archive.store import Store
from livecam.errors import InUseError
from livecam.files.targets import Target, explained, make_folder, move_over
from livecam.frame import Frame
from livecam.machines.machine import Machine
from livecam.machines.tracking.records import IDLE_SECONDS, TrackRecord, machines_at, merged_spans
from livecam.options import PipelineOptions, RenderOptions, ScanOptions
from livecam.pipeline import Pipeline
from livecam.runtime.progress import Progress
from livecam.runtime.workers import Workers, check_stop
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

    @classmethod
    def of(cls, options: ScanOptions) -> Self:
        return cls(options.colors, options.pca, options.view, options.output_size, options.crf)


@dataclass(frozen=True, eq=False)
class ClipTask:
    name: str
    stretches: list[Stretch]
    tracks: list[list[TrackRecord]]
    """For each stretch, on the clock of its video."""
    style: ClipStyle
    draft: Path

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
        index = bisect_right(self._starts, frame.time + TIME_SLACK_SECONDS) - 1
        time = frame.time - self._starts[index] + self._task.stretches[index].start
        return machines_at(time, self._task.tracks[index])

    def close(self) -> None:
        pass


def cut_clip(task: ClipTask) -> None:
    style = task.style
    size = tuple(style.size) if isinstance(style.size, list) else style.size
    renderer = Renderer(RenderOptions(view=style.view), size)
    options = PipelineOptions(colors=style.colors, pca=style.pca)
    with (
        Source(Reel(task.stretches)) as source,
        Pipeline(options, tracker=_StoredTracks(task)) as pipeline,
        Target(task.draft, force=True) as target,  # A worker that was lost may have begun it.
        ClipSink(target, source, renderer, style.crf) as sink,
    ):
        pipeline.run(source, sink, check_stop)


def cut_clips(
    store: Store, archive: Archive, style: ClipStyle | None, workers: Workers, progress: Progress
) -> list[Problem]:
    """With a style, every sighting gets a clip. Without, those that have one keep it up to date."""
    folder = store.folder
    drafts = store.folder / ".drafts"
    problems = []
    planned = dict(_outdated(archive, store.written(), style, folder))
    if not planned:
        return []
    make_folder(drafts)
    make_folder(folder / "clips")
    with progress("Cutting clips", sum(task.seconds for task in planned)) as advance:
        for task, outcome in workers.run(cut_clip, planned):
            if failure := outcome or _put_in_place(task, folder):
                file = archive.name_of(archive.videos[planned[task]["sources"][0][0]])
                problems.append(Problem(file, f"no clip of {file}: {failure}", failed=True))
            else:
                store.note_written({task.name: planned[task]})
            advance(task.seconds)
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
    is_at_hand = cache(lambda key: archive.videos[key].is_at_hand)
    drawn: dict[Chain, list[TrackRecord]] = defaultdict(list)
    for stored in archive.sightings:
        for member in stored.members:
            drawn[member.chain].append(replace(member.track, machine=stored.machine))
    for stored in archive.sightings:
        name = clip_name(stored)
        old = written.get(name) if (folder / name).exists() else None
        if not (style or old):
            continue
        cuts = list(_worth_watching(stored))
        tracks = [_within(drawn[chain], link, start, end) for chain, link, start, end in cuts]
        own_style = style or ClipStyle(**written[name]["style"])
        note = {
            "style": asdict(own_style),
            "sources": [[link.video.key, start, end] for _, link, start, end in cuts],
            "labels": [[track.machine.title for track in group] for group in tracks],
        }
        note = json.loads(json.dumps(note))
        if cuts and note != old and all(is_at_hand(key) for key, *_ in note["sources"]):
            stretches = [Stretch(Path(link.video.path), start, end) for _, link, start, end in cuts]
            draft = folder / ".drafts" / f"{uuid.uuid4().hex}.mp4"
            yield ClipTask(name, stretches, tracks, own_style, draft), note


def _worth_watching(stored: StoredSighting) -> Iterator[tuple[Chain, Link, float, float]]:
    """Its tracks with their margins, less the times when it has long stood still."""
    for chain in dict.fromkeys(member.chain for member in stored.members):
        spans = [
            (
                max(start, track.start) - MARGIN_SECONDS,
                min(end + IDLE_SECONDS, track.end + MARGIN_SECONDS),
            )
            for track in (member.track for member in stored.members if member.chain is chain)
            for start, end in [(track.start, track.start), *track.motion_spans]
        ]
        for span in merged_spans(spans, 0):
            for link, start, end in chain.over_files(span):
                yield chain, link, round(start, 3), round(end, 3)


def _within(tracks: list[TrackRecord], link: Link, start: float, end: float) -> list[TrackRecord]:
    shown = (v for v in tracks if v.start < end + link.offset and v.end > start + link.offset)
    return [track.shifted(-link.offset) for track in shown]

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
from typing import Any

from livecam.archive.chains import Chain, Link
from livecam.archive.sightings import Archive, Entry, Problem
from livecam.archive.store import Store
from livecam.errors import InUseError
from livecam.machines.tracking.visit import IDLE_SECONDS, Visit, machines_at, merged_spans
from livecam.options import DetectorKind, View
from livecam.overlay.views import Look, render
from livecam.pipeline import Pipeline, Settings
from livecam.progress import Progress
from livecam.sinks.recorder import Recorder
from livecam.sinks.saving import Saving
from livecam.sinks.target import Target, explained, make_folder, move_over
from livecam.sources.reel import Reel, Stretch
from livecam.sources.source import TIME_SLACK, Source
from livecam.workers import Workers, check_stop

MARGIN_SECONDS = 3.0
"""Before and after a visit."""


@dataclass(frozen=True)
class ClipStyle:
    colors: int | str
    pca: int | None
    view: str
    size: Any
    """A width and a height, or a height."""
    crf: int


@dataclass(frozen=True, eq=False)
class ClipTask:
    name: str
    stretches: list[Stretch]
    visits: list[list[Visit]]
    """For each stretch, on the clock of its video."""
    style: ClipStyle
    draft: Path

    @property
    def seconds(self) -> float:
        return sum(stretch.end - stretch.start for stretch in self.stretches)


def clip_name(entry: Entry) -> str:
    return f"clips/{entry.identity.stem}.mp4"


def cut_clip(task: ClipTask) -> None:
    style, look = task.style, Look(View(task.style.view))
    saving = Saving(size=tuple(style.size) if isinstance(style.size, list) else style.size)
    begins = [0.0, *accumulate(stretch.end - stretch.start for stretch in task.stretches[:-1])]
    with (
        Source(Reel(task.stretches)) as source,
        Pipeline(
            Settings(colors=style.colors, pca=style.pca, detector=DetectorKind.OFF)
        ) as pipeline,
        Target(task.draft, force=True) as target,  # A worker that was lost may have begun it.
        Recorder(target, source.reader, style.crf) as recorder,
    ):
        for frame in source:
            check_stop()
            index = bisect_right(begins, frame.time + TIME_SLACK) - 1
            time = frame.time - begins[index] + task.stretches[index].start
            result = pipeline.colored(frame, machines_at(time, task.visits[index]))
            size = recorder.size or saving.clip_size_for(look.natural_size(result))
            recorder.write(render(result, look, size), frame)


def cut_clips(
    store: Store, archive: Archive, style: ClipStyle | None, workers: Workers, progress: Progress
) -> list[Problem]:
    """With a style, every sighting gets a clip. Without, those that have one keep it up to date."""
    folder, drafts, problems = store.folder, store.folder / ".drafts", []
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
    drawn: dict[Chain, list[Visit]] = defaultdict(list)
    for entry in archive.entries:
        for member in entry.members:
            drawn[member.chain].append(replace(member.visit, machine=entry.machine))
    for entry in archive.entries:
        name = clip_name(entry)
        old = written.get(name) if (folder / name).exists() else None
        if not (style or old):
            continue
        cuts = list(_worth_watching(entry))
        visits = [_within(drawn[chain], link, start, end) for chain, link, start, end in cuts]
        own_style = style or ClipStyle(**written[name]["style"])
        note = {
            "style": asdict(own_style),
            "sources": [[link.video.key, start, end] for _, link, start, end in cuts],
            "labels": [[visit.machine.title for visit in group] for group in visits],
        }
        note = json.loads(json.dumps(note))
        if cuts and note != old and all(is_at_hand(key) for key, *_ in note["sources"]):
            stretches = [Stretch(Path(link.video.path), start, end) for _, link, start, end in cuts]
            draft = folder / ".drafts" / f"{uuid.uuid4().hex}.mp4"
            yield ClipTask(name, stretches, visits, own_style, draft), note


def _worth_watching(entry: Entry) -> Iterator[tuple[Chain, Link, float, float]]:
    """Its visits with their margins, less the times when it has long stood still."""
    for chain in dict.fromkeys(member.chain for member in entry.members):
        spans = [
            (
                max(start, visit.start) - MARGIN_SECONDS,
                min(end + IDLE_SECONDS, visit.end + MARGIN_SECONDS),
            )
            for visit in (member.visit for member in entry.members if member.chain is chain)
            for start, end in [(visit.start, visit.start), *visit.motion_spans]
        ]
        for span in merged_spans(spans, 0):
            for link, start, end in chain.over_files(span):
                yield chain, link, round(start, 3), round(end, 3)


def _within(visits: list[Visit], link: Link, start: float, end: float) -> list[Visit]:
    shown = (v for v in visits if v.start < end + link.offset and v.end > start + link.offset)
    return [visit.shifted(-link.offset) for visit in shown]

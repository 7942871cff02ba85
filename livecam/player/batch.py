"""`run` over many files: an annotated copy of each, on all cores."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from livecam.errors import SourceError, UsageError
from livecam.files.folders import as_paths, files_among
from livecam.files.pictures import FORMATS
from livecam.files.targets import Target, output_paths
from livecam.options import RunOptions
from livecam.pipeline import Pipeline
from livecam.runtime.progress import Progress
from livecam.runtime.workers import check_stop, open_workers, report_share
from livecam.sinks.encoder import CONTAINERS
from livecam.sinks.results import ClipSink, PictureSink, Renderer, Sink
from livecam.sources import pictures, source_at, video


@dataclass(frozen=True, eq=False)
class RunTask:
    file: Path
    output: Path
    options: RunOptions
    size: int
    """In bytes, by which the progress is measured."""


def holds_videos(path: Path, into_folder: bool) -> bool:
    """A folder of pictures plays as one source. Videos among them count only when it is saved."""
    if not path.is_dir():
        return path.is_file() and not pictures.is_still(path)
    with suppress(OSError):
        own = {one.suffix.lower() for one in path.iterdir() if not one.name.startswith(".")}
        if own & pictures.SUFFIXES:
            return into_folder and bool(own & video.SUFFIXES)
    return any(one.suffix.lower() in video.SUFFIXES for one in path.rglob("*"))


def run_batch(
    sources: Sequence[str], options: RunOptions, progress: Progress
) -> tuple[int, list[str]]:
    """Returns how many files were saved, and what went wrong with the others."""
    if options.output is None or options.output.suffix.lower() in {*CONTAINERS, *FORMATS}:
        raise UsageError("for several files, name a folder to save them in: -o FOLDER")
    if options.log or options.record_sightings:
        raise UsageError(
            "--log and --record-sightings are for one source; `livecam scan` takes many"
        )
    given = as_paths(sources)
    suffixes = {}
    failures = []
    for file in files_among(given, pictures.SUFFIXES | video.SUFFIXES, options.output):
        try:
            suffixes[file] = ".png" if pictures.is_still(file) else ".mp4"
        except SourceError as error:
            failures.append(str(error))
    # Bad options fail here, and not once for each file.
    Pipeline.for_source(options, None, progress=progress).close()
    outputs = output_paths(options.output, suffixes, (), options.force, given)
    options = options.with_absolute_paths()
    tasks = [
        RunTask(one.absolute(), outputs[one].absolute(), options, _size(one)) for one in outputs
    ]
    tasks.sort(key=lambda task: -task.size)  # So that no core is left with a long one at the end.
    saved = 0
    with (
        progress("Saving", sum(task.size for task in tasks)) as advance,
        open_workers(options, alone=len(tasks) == 1 and not options.scheduler) as workers,
    ):
        for task, failure in workers.run(save_copy, tasks, lambda task: task.size, advance):
            if failure is None:
                saved += 1
            elif str(task.file) in str(failure) or str(task.output) in str(failure):
                failures.append(str(failure))
            else:
                failures.append(f"{task.file}: {failure}")
    return saved, failures


def save_copy(task: RunTask) -> None:
    """The targets were checked before, and a worker that was lost may have begun one."""
    options = task.options
    renderer = Renderer(options, options.output_size)
    with (
        source_at(task.file, options) as source,
        Pipeline.for_source(options, source) as pipeline,
        ExitStack() as stack,
    ):
        sink: Sink
        if source.reader.pictures:
            sink = PictureSink(task.output, source, renderer, force=True)
        else:
            target = Target(task.output, force=True)
            sink = stack.enter_context(ClipSink(target, source, renderer, options.crf))
        length = max(source.end - source.start, 1e-3)
        pipeline.run(source, sink, check_stop, lambda seconds: report_share(seconds / length))


def _size(file: Path) -> int:
    return max(1, file.stat().st_size) if os.path.isfile(file) else 1

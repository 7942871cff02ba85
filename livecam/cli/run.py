"""`livecam run`, `demo` and `cameras`."""

import gc
import logging
import math
import os
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from livecam.cli.console import (
    INTERRUPTED,
    interrupted_by_signals,
    printable,
    progress_bar,
    stopping_on_signals,
)
from livecam.cli.options import given, taking
from livecam.errors import OutputError, UsageError
from livecam.options import DetectorKind, RunOptions
from livecam.runtime.text import counted
from livecam.urls import is_url, shown

if TYPE_CHECKING:
    from livecam.pipeline import Pipeline
    from livecam.player.outputs import Outputs
    from livecam.player.window import Window
    from livecam.sources.source import Source

SAMPLE = Path(__file__).parents[1] / "samples" / "field.mp4"

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("run", cls=taking(RunOptions))
def run(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="A camera number (default 0), a video, a picture, a folder, a stream URL, or -"
            " for a pipe. With -o FOLDER, several files or a folder of videos.",
            metavar="SOURCE",
            show_default=False,
        ),
    ] = None,
) -> int:
    """Show a camera, stream, video or picture in a few colours, and name its machines."""
    options = given(context, RunOptions)
    sources = sources or ["0"]
    if _is_batch(sources, options.output):
        return _run_batch(sources, options)
    return _run_one(sources[0], options)


def _is_batch(sources: list[str], output: Path | None) -> bool:
    """Several files; or videos that are to be saved into a folder."""
    if len(sources) > 1:
        return True
    if is_url(sources[0]) or sources[0].isdecimal():
        return False
    path = Path(sources[0])
    if not os.path.lexists(path):
        return bool({"*", "?"} & set(path.name))
    into_folder = output is not None and (output.is_dir() or not output.suffix)
    if not (into_folder or path.is_dir()):
        return False  # The window then opens without waiting for the libraries below.
    from livecam.player.batch import holds_videos

    return holds_videos(path, into_folder)


def _run_batch(sources: list[str], options: RunOptions) -> int:
    from livecam.player.batch import run_batch

    began = time.monotonic()
    with interrupted_by_signals("Stopped; the clips that were finished are kept"):
        saved, failures = run_batch(sources, options, progress_bar)
    for failure in failures:
        log.error("%s", failure)
    seconds = time.monotonic() - began
    log.info("Saved %s in %s, in %.1f s", counted(saved, "file"), options.output, seconds)
    return int(bool(failures))


def _run_one(source: str, options: RunOptions) -> int:
    if options.record_sightings and options.detector != DetectorKind.MODEL:
        raise UsageError(f"--record-sightings needs the detector `model`, not `{options.detector}`")
    stop = threading.Event()
    with ExitStack() as stack:
        # Its process starts, and shows it, while this one loads the libraries.
        window = None if options.no_window else stack.enter_context(_window_for(source))

        from livecam.pipeline import Pipeline
        from livecam.player.outputs import Outputs
        from livecam.sources import source_at

        if window:
            stack.enter_context(window.telling_of_compiling())
        frames = stack.enter_context(source_at(source, options))
        outputs = stack.enter_context(Outputs(options, frames))
        pipeline = Pipeline.for_source(
            options,
            frames,
            watched=bool(window and window.opened()),
            saved=options.saves,
            names_needed=bool(options.record_sightings),
            progress=progress_bar,
        )
        stack.enter_context(pipeline)
        if window and not window.opened():
            _do_without_window(window.failure(), frames, outputs, options.saves)
            window = None
        with stopping_on_signals(stop):
            seconds = _play(frames, pipeline, outputs, window, stop)
            stack.close()  # A signal must not break into finishing the clip.
    log.info("%s", _summary(frames, outputs, window, seconds))
    return INTERRUPTED if stop.is_set() else int(bool(frames.reader.unreadable))


@app.command("demo", cls=taking(RunOptions))
def demo(context: typer.Context) -> int:
    """Play the sample video. Where there is no screen, it is saved as a file."""
    return _run_one(str(SAMPLE), given(context, RunOptions))


@app.command("cameras")
def cameras() -> None:
    """List the cameras, with the numbers that `livecam run` takes."""
    from livecam.sources.camera import list_cameras

    found = list_cameras()
    for camera in found:
        print(f"{camera.number}  {printable(camera.name)}")
    if not found:
        log.info("No camera was found")


def _window_for(source: str) -> "Window":
    from livecam.player.window import Window

    if source.isdecimal():
        return Window(f"livecam - camera {source}")
    return Window(f"livecam - {shown(source) if is_url(source) else source}")


def _do_without_window(why: str, source: "Source", outputs: "Outputs", saves: bool) -> None:
    if saves:
        log.info("%s; going on without one", why)
    elif SAMPLE in source.reader.files:
        log.info("%s. %s", why, outputs.toggle_recording())
    elif source.reader.live:
        raise OutputError(f"{why[0].lower()}{why[1:]}; save with -o or --log instead")
    else:
        log.info("%s; going on without one (-o saves the result)", why)


def _play(
    source: "Source",
    pipeline: "Pipeline",
    outputs: "Outputs",
    window: "Window | None",
    stop: threading.Event,
) -> float:
    """Returns the seconds that it took."""
    from livecam.player.viewer import Viewer
    from livecam.runtime.threads import use_one_core

    if source.reader.live:
        outputs.warm_up(pipeline.warm_up())
    if outputs.is_recording:
        use_one_core()  # The encoder keeps every core busy, so helpers would only wait their turn.
    gc.freeze()  # A full collection of the libraries' objects would take longer than a frame.
    began = time.monotonic()
    if window:
        Viewer(source, pipeline, outputs, window).run(stop)
    else:
        length = source.end - source.start if source.end < math.inf else None
        with progress_bar(Path(source.reader.name).name, length) as advance:
            pipeline.run(source, outputs, stop.is_set, advance)
    return time.monotonic() - began


def _summary(source: "Source", outputs: "Outputs", window: "Window | None", seconds: float) -> str:
    pace = f"{counted(outputs.frames, 'frame')} in {seconds:.1f} s"
    if source.reader.live:
        pace += f", {source.dropped} dropped"
    if window and (delay := window.usual_delay()) is not None:
        pace += f", 95% on screen within {delay} ms"
    sentences = [pace]
    if outputs.names:
        sentences.append("Named " + ", ".join(outputs.names))
    if outputs.areas:
        sentences += [f"Line {outputs.areas.caption(line)}" for line in outputs.areas.areas.lines]
    if saved := [str(path) for path in outputs.saved if path.exists()]:
        sentences.append("Saved " + ", ".join(saved))
    return ". ".join(sentences)

"""`livecam run` and `livecam demo`."""

import gc
import logging
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import INTERRUPTED, counted, progress_bar, stopping_on_signals
from livecam.errors import OutputError, UsageError
from livecam.options import CRF, DetectorKind, View, picked
from livecam.urls import is_url, shown

if TYPE_CHECKING:
    from livecam.player.playback import Playback
    from livecam.sinks.window import Window

SAMPLE = Path(__file__).parents[1] / "samples" / "field.mp4"
_NO_DISPLAY = "There is no display to open a window on"

logger = logging.getLogger(__name__)


def _playing_group(
    pca: options.Pca = None,
    detector: options.Detector = DetectorKind.MODEL,
    view: options.View = View.QUANTIZED,
    effects: options.Effects = None,
    mirror: options.Mirror = False,
    no_hud: options.NoHud = False,
    no_window: options.NoWindow = False,
    output: Annotated[
        Path | None, options.output("Save as a clip (.mp4), a picture or a folder of pictures.")
    ] = None,
    force: options.Force = False,
    output_size: options.OutputSize = None,
    crf: options.Crf = CRF.default,
    log: options.Log = None,
    record_sightings: options.RecordSightings = None,
    start: options.Start = None,
    duration: options.Duration = None,
    size: options.CameraSize = None,
    fps: options.Fps = None,
    trust: options.Trust = None,
) -> None:
    """What `run` and `demo` take beside the shared groups."""


@options.taking(options.palette_group, options.machine_group, _playing_group, options.tray_group)
def run(
    source: Annotated[
        str,
        typer.Argument(
            help="A camera number, a video, a picture, a folder, a stream URL, or - for a pipe."
        ),
    ] = "0",
    **given: Any,
) -> int:
    """Show a camera, stream, video or picture in a few colours, and name its machines."""
    chosen = SimpleNamespace(**given | {"effects": given["effects"] or ()})
    if chosen.record_sightings and chosen.detector != DetectorKind.MODEL:
        raise UsageError(f"--record-sightings needs the detector `model`, not `{chosen.detector}`")
    with ExitStack() as stack:
        playback, window = _set_up(source, chosen, stack)
        if window and not window.opened():
            window = None
            _do_without_display(
                playback, bool(chosen.output or chosen.log or chosen.record_sightings)
            )
        with stopping_on_signals(playback.stop):
            seconds = _play(playback, window)
            stack.close()  # A signal must not break into finishing the clip.
    logger.info("%s", _summary(playback, window, seconds))
    return INTERRUPTED if playback.stop.is_set() else int(bool(playback.source.reader.unreadable))


@options.taking(options.palette_group, options.machine_group, _playing_group, options.tray_group)
def demo(**given: Any) -> int:
    """Run on the bundled sample. With no display, save it as a clip."""
    return run(str(SAMPLE), **given)


def _set_up(
    source: str, chosen: SimpleNamespace, stack: ExitStack
) -> "tuple[Playback, Window | None]":
    from livecam.sinks.window import Window

    # Its process starts, and shows it, while this one loads the libraries.
    name = shown(source) if is_url(source) else source
    title = f"livecam - {'camera ' * source.isdecimal()}{name}"
    window = None if chosen.no_window else stack.enter_context(Window(title))

    from livecam.overlay.views import Look
    from livecam.pipeline import Pipeline, Settings
    from livecam.player.outputs import Outputs
    from livecam.player.playback import Playback
    from livecam.sinks.saving import Saving
    from livecam.sources import open_source

    part = {name: getattr(chosen, name) for name in ("start", "duration", "size", "fps", "trust")}
    frames = stack.enter_context(open_source(source, **part))
    saving = Saving(
        chosen.output,
        chosen.log,
        chosen.force,
        chosen.output_size,
        chosen.crf,
        chosen.record_sightings,
    )
    inputs = filter(None, (chosen.model, chosen.liveries, chosen.tray_model, chosen.color_model))
    outputs = stack.enter_context(Outputs(saving, frames.reader, [*inputs]))
    pipeline = Pipeline(
        Settings(**picked(Settings, vars(chosen))),
        frames,
        watched=bool(window and window.opened()),
        saved=bool(chosen.output or chosen.log or chosen.record_sightings),
        names_needed=bool(chosen.record_sightings),
        progress=progress_bar,
    )
    look = Look(chosen.view, chosen.mirror, not chosen.no_hud)
    return Playback(frames, stack.enter_context(pipeline), outputs, look), window


def _do_without_display(playback: "Playback", saves: bool) -> None:
    reader = playback.source.reader
    if saves:
        logger.info("%s; going on without one", _NO_DISPLAY)
    elif SAMPLE in reader.files:
        logger.info("%s. %s", _NO_DISPLAY, playback.outputs.toggle_recording())
    elif reader.live:
        raise OutputError(f"{_NO_DISPLAY.lower()}; save with -o or --log instead")
    else:
        logger.info("%s; going on without one (-o saves the result)", _NO_DISPLAY)


def _play(playback: "Playback", window: "Window | None") -> float:
    from livecam.player.viewer import Viewer
    from livecam.threads import confine

    source = playback.source
    if source.reader.live:
        playback.warm_up()
    if playback.outputs.recorder:
        confine()  # The encoder keeps every core busy, so helpers would only wait their turn.
    gc.freeze()  # A full collection of the libraries' objects would take longer than a frame.
    began = time.monotonic()
    if window:
        Viewer(playback, window).run()
    else:
        length = source.end - source.start if source.end < float("inf") else None
        with progress_bar(Path(source.reader.name).name, length) as advance:
            playback.run(lambda frame: advance(frame.duration))
    return time.monotonic() - began


def _summary(playback: "Playback", window: "Window | None", seconds: float) -> str:
    parts = [f"{counted(playback.frames, 'frame')} in {seconds:.1f} s"]
    if playback.source.reader.live:
        parts[0] += f", {playback.source.dropped} dropped"
    if window and (delay := window.usual_delay()) is not None:
        parts[0] += f", 95% on screen within {delay} ms"
    if playback.names:
        parts.append("Named " + ", ".join(playback.names))
    if saved := [str(path) for path in playback.outputs.saved if path.exists()]:
        parts.append("Saved " + ", ".join(saved))
    return ". ".join(parts)

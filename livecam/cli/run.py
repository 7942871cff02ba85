"""`livecam run` and `livecam demo`."""

import gc
import inspect
import logging
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import INTERRUPTED, counted, progress_bar, stopping_on_signals
from livecam.errors import OutputError, UsageError
from livecam.options import COLORS, CRF, WORK_SIZE, DetectorKind, View

if TYPE_CHECKING:
    from livecam.player.playback import Playback
    from livecam.sinks.window import Window

SAMPLE = Path(__file__).parents[1] / "samples" / "field.mp4"
_NO_DISPLAY = "There is no display to open a window on"

logger = logging.getLogger(__name__)


def run(
    source: Annotated[
        str, typer.Argument(help="A camera number, a video, a picture, a folder or a stream URL.")
    ] = "0",
    colors: options.Colors = COLORS.default,
    work_size: options.WorkSize = WORK_SIZE.default,
    pca: options.Pca = None,
    detector: options.Detector = DetectorKind.MODEL,
    brands: options.Brands = "",
    model: options.Model = None,
    liveries: options.Liveries = None,
    weights: options.Weights = None,
    view: options.View = View.QUANTIZED,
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
) -> int:
    """Show a camera, stream, video or picture in a few colours, and name its machines."""
    part = options.seconds("--start", start) or 0.0, options.seconds("--duration", duration)
    mode, saved_size = options.width_and_height("--size", size), options.clip_size(output_size)
    if record_sightings and detector != DetectorKind.MODEL:
        raise UsageError(f"--record-sightings needs the detector `model`, not `{detector}`")

    from livecam.overlay.views import Look
    from livecam.pipeline import Pipeline, Settings
    from livecam.player.outputs import Outputs
    from livecam.player.playback import Playback
    from livecam.sinks.saving import Saving
    from livecam.sinks.window import Window
    from livecam.sources import open_source

    with ExitStack() as stack:
        frames = open_source(source, start=part[0], duration=part[1], size=mode, fps=fps)
        reader = stack.enter_context(frames).reader
        saving, inputs = (
            Saving(output, log, force, saved_size, crf, record_sightings),
            filter(None, (model, liveries)),
        )
        outputs = stack.enter_context(Outputs(saving, reader, [*inputs]))
        window = None if no_window else stack.enter_context(Window(f"livecam - {reader.name}"))
        settings = Settings(colors, work_size, pca, detector, brands, model, liveries, weights)
        pipeline = stack.enter_context(
            Pipeline(settings, reader.live, names_needed=bool(record_sightings))
        )
        playback = Playback(frames, pipeline, outputs, Look(view, mirror, not no_hud))
        if window and not window.opened():
            window = None
            _do_without_display(playback, saves=bool(output or log or record_sightings))
        with stopping_on_signals(playback.stop):
            seconds = _play(playback, window)
            stack.close()  # A signal must not break into finishing the clip.
    logger.info("%s", _summary(playback, window, seconds))
    return INTERRUPTED if playback.stop.is_set() else int(bool(reader.unreadable))


def demo(**given: Any) -> int:
    """Run on the bundled sample. With no display, save it as a clip."""
    return run(str(SAMPLE), **given)


# The demo takes all of run's options.
_RUN = inspect.signature(run)
demo.__signature__ = _RUN.replace(parameters=[*_RUN.parameters.values()][1:])  # type: ignore[attr-defined]
demo.__annotations__ = run.__annotations__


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

    source = playback.source
    if source.reader.live:
        playback.warm_up()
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

"""What a run saves: the sinks behind `-o`, `--log` and `--record-sightings`, and the keys'."""

from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from livecam.errors import UsageError
from livecam.files import pictures
from livecam.files.targets import Target, check_target
from livecam.machines.areas import AreaReport, Areas
from livecam.options import RunOptions
from livecam.overlay.views import natural_size, render
from livecam.result import FrameResult
from livecam.sinks.encoder import CONTAINERS
from livecam.sinks.results import ClipSink, LogSink, PictureSink, Renderer, Sink
from livecam.sinks.yuv import to_yuv420
from livecam.sources.source import Source

if TYPE_CHECKING:
    from livecam.archive.live import SightingSink


class Outputs:
    """One sink that holds all the others. It checks every target when it is made."""

    def __init__(self, options: RunOptions, source: Source) -> None:
        self.renderer = Renderer(options, options.output_size)
        self.saved: list[Path] = []
        self.frames = 0
        self.areas: AreaReport | None = None
        """The latest."""
        self.names: Counter[str] = Counter()
        """For each name shown, the number of frames that showed it."""
        self._options = options
        self._source = source
        models = options.model, options.liveries, options.tray_model, options.color_model
        files = [path for path in (*models, options.use_palette) if isinstance(path, str | Path)]
        self._inputs = [*source.reader.files, *map(Path, files)]
        self._sinks: list[Sink] = []
        self._clip: ClipSink | None = None
        self._sightings: SightingSink | None = None
        self._recording = ExitStack()
        with ExitStack() as stack:
            if options.log:
                self._open_log(options.log, stack)
            stack.enter_context(self._recording)
            if options.output:
                self._open_output(options.output)
            if options.record_sightings:
                self._open_sightings(options.record_sightings, stack)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    @property
    def is_recording(self) -> bool:
        return self._clip is not None

    @property
    def seconds_recorded(self) -> float | None:
        """The length of the clip under way."""
        if self._clip:
            return self._clip.recorder.seconds
        return self._sightings.seconds if self._sightings else None

    def warm_up(self, result: FrameResult) -> None:
        to_yuv420(render(result, self.renderer.options, (320, 240)))

    def write(self, result: FrameResult) -> None:
        for sink in self._sinks:
            sink.write(result)
        self.frames += 1
        if result.areas:
            self.areas = result.areas
        self.names.update({machine.label for machine in result.machines if machine.brand})

    def toggle_recording(self) -> str:
        if self._clip is None:
            target = Target.fresh(Path(), ".mp4")
            self._record_to(target)
            self.saved.append(target.path)
            return f"Recording to {target.path.name}"
        path = self._clip.recorder.target.path
        self._sinks.remove(self._clip)
        self._clip = None
        self._recording.close()
        return f"Saved {path.name}" if path.exists() else "Nothing was recorded"

    def snapshot(self, result: FrameResult) -> str:
        options = self.renderer.options
        with Target.fresh(Path(), ".png") as target:
            pictures.save_picture(render(result, options, natural_size(result, options)), target)
        self.saved.append(target.path)
        return f"Saved {target.path.name}"

    def _open_log(self, path: Path, stack: ExitStack) -> None:
        target = None
        if str(path) != "-":
            if self._options.output and _same_place(path, self._options.output):
                raise UsageError(f"--log and --output both name {path}")
            target = Target(path, self._options.force, self._inputs, growing=True)
            stack.enter_context(target)
        self._sinks.append(stack.enter_context(closing(LogSink(target))))

    def _open_sightings(self, folder: Path, stack: ExitStack) -> None:
        from livecam.archive import live, publishing

        reader = self._source.reader
        if reader.pictures:
            raise UsageError("--record-sightings needs a camera, a stream or a video")
        store = stack.enter_context(publishing.open_folder(folder, self._options.force))
        areas, crf = Areas.of(self._options), self._options.crf
        self._sightings = live.sighting_sink(store, reader, areas, self.renderer, crf)
        self._sinks.append(stack.enter_context(self._sightings))
        self.saved.append(folder / publishing.REPORT)

    def _open_output(self, path: Path) -> None:
        suffix = path.suffix.lower()
        reader = self._source.reader
        is_one_picture = reader.pictures and len(reader.files) == 1
        into_folder = reader.pictures and (path.is_dir() or not suffix)
        if into_folder or (is_one_picture and suffix in pictures.FORMATS):
            self._sinks.append(PictureSink(path, self._source, self.renderer, self._options.force))
        elif suffix in CONTAINERS:
            self._record_to(Target(path, self._options.force, self._inputs, growing=True))
        else:
            check_target(path, True, self._inputs)
            choices = ".mp4, a folder" if reader.pictures else ".mp4"
            if is_one_picture:
                choices += ", .png or .jpg"
            raise UsageError(f"cannot save {reader.name} as {path}: use {choices}")
        self.saved.append(path)

    def _record_to(self, target: Target) -> None:

        self._clip = ClipSink(target, self._source, self.renderer, self._options.crf)
        self._sinks.append(self._recording.enter_context(self._clip))


def _same_place(first: Path, second: Path) -> bool:
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()

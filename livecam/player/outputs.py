"""What a run saves: `-o`, `--log`, and what the keys start."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from livecam.errors import UsageError
from livecam.frame import FrameResult
from livecam.images import Image, Size
from livecam.overlay.views import Look, render
from livecam.sinks import clip, pictures
from livecam.sinks.log import open_log
from livecam.sinks.recorder import Recorder
from livecam.sinks.saving import Saving
from livecam.sinks.target import Target, check_target
from livecam.sources.source import Reader

if TYPE_CHECKING:
    from livecam.archive.live import SightingRecorder


class Outputs:
    """Checks every target when it is made, before any work."""

    def __init__(self, saving: Saving, reader: Reader, other_inputs: Sequence[Path] = ()) -> None:
        self._saving, self._reader = saving, reader
        self._inputs = [*reader.files, *other_inputs]
        self.recorder: Recorder | None = None
        self.saved: list[Path] = []
        self._recording = ExitStack()
        self._log: Callable[[FrameResult], None] | None = None
        self._save_picture: Callable[[Path, Image], None] | None = None
        self._sightings: SightingRecorder | None = None
        with ExitStack() as stack:
            if saving.log:
                self._open_log(saving.log, stack)
            stack.enter_context(self._recording)
            if saving.output:
                self._open_output(saving.output)
            if saving.sightings:
                self._open_sightings(saving.sightings, stack)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        at: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, at)

    @property
    def seconds_recorded(self) -> float | None:
        """Of the clip under way."""
        if self.recorder:
            return self.recorder.seconds
        return self._sightings.seconds if self._sightings else None

    def write(self, result: FrameResult, look: Look) -> None:
        if self._log:
            self._log(result)
        natural = look.natural_size(result)

        @cache
        def for_clip(established: Size | None) -> Image:
            return render(result, look, established or self._saving.clip_size_for(natural))

        if self.recorder:
            self.recorder.write(for_clip(self.recorder.size), result.frame)
        if self._sightings:
            self._sightings.write(result, for_clip)
        if self._save_picture and result.frame.picture:
            size = self._saving.size_for(natural)
            self._save_picture(result.frame.picture, render(result, look, size))

    def toggle_recording(self) -> str:
        if self.recorder is None:
            target = Target.fresh(Path(), ".mp4")
            self._record_to(self._recording.enter_context(target))
            self.saved.append(target.path)
            return f"Recording to {target.path.name}"
        path, self.recorder = self.recorder.target.path, None
        self._recording.close()
        return f"Saved {path.name}" if path.exists() else "Nothing was recorded"

    def snapshot(self, result: FrameResult, look: Look) -> str:
        with Target.fresh(Path(), ".png") as target:
            pictures.save_picture(render(result, look, look.natural_size(result)), target)
        self.saved.append(target.path)
        return f"Saved {target.path.name}"

    def _open_log(self, path: Path, stack: ExitStack) -> None:
        target = None
        if str(path) != "-":
            if self._saving.output and _same_place(path, self._saving.output):
                raise UsageError(f"--log and --output both name {path}")
            target = Target(path, self._saving.force, self._inputs, growing=True)
            stack.enter_context(target)
        self._log = stack.enter_context(open_log(target))

    def _open_sightings(self, folder: Path, stack: ExitStack) -> None:
        from livecam.archive import live, publishing

        if self._reader.pictures:
            raise UsageError("--record-sightings needs a camera, a stream or a video")
        store = stack.enter_context(publishing.open_folder(folder, self._saving.force))
        recorder = live.SightingRecorder(store, self._reader, self._saving.crf)
        self._sightings = stack.enter_context(recorder)
        self.saved.append(folder / publishing.REPORT)

    def _open_output(self, path: Path) -> None:
        suffix, reader, force = path.suffix.lower(), self._reader, self._saving.force
        one_picture = suffix in pictures.FORMATS and len(reader.files) == 1
        if reader.pictures and (path.is_dir() or not suffix or one_picture):
            self._save_picture = pictures.picture_saver(path, reader.files, force)
        elif suffix in clip.CONTAINERS:
            target = Target(path, force, self._inputs, growing=True)
            self._record_to(self._recording.enter_context(target))
        else:
            check_target(path, True, self._inputs)
            more = ", a folder" + ", .png or .jpg" * (len(reader.files) == 1)
            raise UsageError(
                f"cannot save {reader.name} as {path}: use .mp4{more * reader.pictures}"
            )
        self.saved.append(path)

    def _record_to(self, target: Target) -> None:
        self.recorder = self._recording.enter_context(
            Recorder(target, self._reader, self._saving.crf)
        )


def _same_place(first: Path, second: Path) -> bool:
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()

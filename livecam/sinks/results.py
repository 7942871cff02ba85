"""Sinks: each takes the results of a run, one by one, and saves something of them."""

import json
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Protocol, Self, Unpack

from livecam.errors import UsageError
from livecam.files.pictures import picture_saver
from livecam.files.targets import Target
from livecam.frame import Frame
from livecam.imaging.images import (
    Image,
    Size,
    checked_image,
    clip_size,
    letterboxed,
    output_size,
    size_of,
)
from livecam.options import OutputOptions, PathLike, RenderOptions, SourceOptions, View
from livecam.options.keywords import OutputKeywords
from livecam.overlay.views import natural_size, render
from livecam.result import FrameResult
from livecam.runtime.jit import read_only
from livecam.sinks.encoder import CONTAINERS
from livecam.sinks.recorder import Recorder
from livecam.sources.iterables import FrameMaker
from livecam.sources.source import Reader, Source


class Sink(Protocol):
    def write(self, result: FrameResult) -> None: ...


class Renderer:
    """Draws results for saving. Two sinks that want the same image share one drawing."""

    def __init__(self, options: RenderOptions, size: Size | int | None = None) -> None:
        self.options = options
        self._size = size
        self._last: tuple[tuple[FrameResult, RenderOptions, Size], Image] | None = None

    def picture(self, result: FrameResult) -> Image:
        return render(
            result, self.options, output_size(natural_size(result, self.options), self._size)
        )

    def clip_frame(self, result: FrameResult, size: Size | None) -> Image:
        """`size` is the clip's, once its first frame has set that."""
        size = size or clip_size(natural_size(result, self.options), self._size)
        wanted = result, self.options, size
        if self._last is None or self._last[0] != wanted:
            self._last = wanted, read_only(render(*wanted))
        return self._last[1]


class LogSink:
    """One line of JSON for each frame, flushed for programs that follow. Without a target, the
    lines go to standard output."""

    def __init__(self, target: Target | None) -> None:
        self._target = target
        if target:
            with target.writing():
                self._file = target.draft.open("wb", buffering=0)

    def close(self) -> None:
        if self._target:
            self._file.close()

    def write(self, result: FrameResult) -> None:
        line = json.dumps(result.to_dict())
        if self._target is None:
            print(line, flush=True)
            return
        with self._target.writing():
            self._file.write(line.encode() + b"\n")


class PictureSink:
    """Saves one picture for each of the source's."""

    def __init__(self, output: Path, source: Source, renderer: Renderer, force: bool) -> None:
        self._save = picture_saver(output, source.reader.files, force)
        self._renderer = renderer

    def write(self, result: FrameResult) -> None:
        if result.frame.picture:
            self._save(result.frame.picture, self._renderer.picture(result))


@OutputOptions.documented
class ClipWriter:
    """Saves images as an H.264 clip. It is whole once it is closed, or left by `with`.

    Args:
        path: An .mp4, .m4v or .mov file.
        fps: The pace of images that come without a time.
        source: What `open_source` gave, to take its sound from.
    """

    def __init__(
        self,
        path: PathLike | Target,
        *,
        fps: float | None = None,
        source: Source | None = None,
        **keywords: Unpack[OutputKeywords],
    ) -> None:
        self._options = OutputOptions.from_keywords("ClipWriter", keywords)
        self._source = source
        self._to_frame = FrameMaker(SourceOptions(fps=fps).fps)
        reader = source.reader if source else _OwnImages(fps)
        if not isinstance(path, Target):
            if Path(path).suffix.lower() not in CONTAINERS:
                raise UsageError(f"cannot save a clip as {path}: use .mp4")
            path = Target(Path(path), self._options.force, reader.files, growing=True)
        self.recorder = Recorder(path, reader, self._options.crf)
        self._is_open = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not self._is_open:
            return
        self._is_open = False
        source = self._source
        is_whole = source is not None and source.is_exhausted and source.duration is None
        try:
            self.recorder.close(with_trailing_sound=is_whole, quietly=failure is not None)
        except BaseException as error:
            failure = type(error)
            raise
        finally:
            self.recorder.target.__exit__(failure)

    def close(self) -> None:
        self.__exit__(None)

    def write(self, image: Image, seconds: float | Frame | None = None) -> None:
        """Add a frame. The first sets the clip's size, and later ones are fitted to it.

        Args:
            image: Height x width x 3, uint8, BGR.
            seconds: Its time, or the frame whose timing it has. The clip begins at the first.
        """
        if not self._is_open:
            raise UsageError(f"{self.recorder.target.path} is closed")
        image = checked_image(image)
        if isinstance(seconds, Frame):
            # It waits for the encoder, and the caller may go on drawing on it.
            frame = replace(seconds, image=image.copy() if image.flags.writeable else image)
        else:
            frame = self._to_frame(image, seconds)
        size = self.recorder.size or clip_size(size_of(image), self._options.output_size)
        self.recorder.write(letterboxed(frame.image, size), frame)


class _OwnImages(Reader):
    name = "images"

    def __init__(self, fps: float | None) -> None:
        self.rate = fps

    def frames(self, start: float) -> Generator[Frame]:
        yield from ()


class ClipSink:
    def __init__(self, target: Target, source: Source, renderer: Renderer, crf: int) -> None:
        self._writer = ClipWriter(target, source=source, crf=crf)
        self.recorder = self._writer.recorder
        self.recorder.is_flat = renderer.options.view == View.QUANTIZED
        self._renderer = renderer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._writer.__exit__(failure)

    def write(self, result: FrameResult) -> None:
        self._writer.write(self._renderer.clip_frame(result, self.recorder.size), result.frame)

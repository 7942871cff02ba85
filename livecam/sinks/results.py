"""Sinks: each takes the results of a run, one by one, and saves something of them."""

import json
from pathlib import Path
from typing import Protocol, Self

from livecam.files.pictures import picture_saver
from livecam.files.targets import Target
from livecam.imaging.images import Image, Size, clip_size, output_size
from livecam.options import RenderOptions
from livecam.overlay.views import natural_size, render
from livecam.result import FrameResult
from livecam.sinks.recorder import Recorder
from livecam.sources.source import Source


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
            self._last = wanted, render(*wanted)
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


class ClipSink:
    def __init__(self, target: Target, source: Source, renderer: Renderer, crf: int) -> None:
        self.recorder = Recorder(target, source.reader, crf)
        self._source = source
        self._renderer = renderer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        whole = self._source.is_exhausted and self._source.duration is None
        self.recorder.close(with_trailing_sound=whole, quietly=failure is not None)

    def write(self, result: FrameResult) -> None:
        self.recorder.write(self._renderer.clip_frame(result, self.recorder.size), result.frame)

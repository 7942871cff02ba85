"""Cameras, streams, videos and pictures, all behind `open_source`."""

import os
from pathlib import Path

from livecam.errors import SourceError, UsageError, reason
from livecam.images import Size
from livecam.sources.camera import CameraReader
from livecam.sources.pictures import FolderReader, PictureReader, is_picture
from livecam.sources.source import Reader, Source
from livecam.sources.stream import open_stream
from livecam.sources.video import VideoReader

Location = int | str | os.PathLike[str]


def open_source(
    source: Location = 0,
    *,
    start: float = 0.0,
    duration: float | None = None,
    size: Size | None = None,
    fps: float | None = None,
) -> Source:
    """Open a camera number, a stream URL, a video, a picture or a folder of pictures.

    `size` and `fps` ask a camera for a mode; `fps` is also the pace of a folder.
    """
    if not 0 <= start < float("inf"):
        raise UsageError(f"start must be 0 seconds or more, not {start}")
    for name, value in (("duration", duration), ("fps", fps)):
        if value is not None and not 0 < value < float("inf"):
            raise UsageError(f"{name} must be more than 0, not {value}")
    return Source(_reader_for(source, size, fps), start, duration)


def _reader_for(source: Location, size: Size | None, fps: float | None) -> Reader:
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal()):
        return CameraReader(int(source), size, fps)
    if isinstance(source, str) and "://" in source:
        return open_stream(source)
    if source == "":
        raise UsageError("the source's name is empty")
    path = Path(source)
    try:
        path.stat()
        if path.is_dir():
            return FolderReader(path, fps)
        if path.resolve().match("/dev/video*"):
            return CameraReader(str(path), size, fps)
        if path.is_fifo():
            return open_stream(f"file:{path}")
        return PictureReader(path) if is_picture(path) else VideoReader.of_file(path)
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error

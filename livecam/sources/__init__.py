"""Cameras, streams, videos and pictures, all behind `open_source`."""

import os
from dataclasses import replace
from pathlib import Path

from livecam.errors import SourceError, UsageError, reason
from livecam.images import Size
from livecam.sources.camera import CameraReader
from livecam.sources.containers import ENCRYPTED
from livecam.sources.pictures import FolderReader, PictureReader, is_picture
from livecam.sources.pipes import open_pipe
from livecam.sources.source import Reader, Source
from livecam.sources.stream import open_stream
from livecam.sources.video import VideoReader
from livecam.urls import HOW_TO_WRITE, Url, is_url

Location = int | str | os.PathLike[str]


def open_source(
    source: Location = 0,
    *,
    start: float = 0.0,
    duration: float | None = None,
    size: Size | None = None,
    fps: float | None = None,
    trust: str | None = None,
) -> Source:
    """Open a camera number, a stream URL, a video, a picture, a folder of pictures, or `-` for
    standard input.

    `size` and `fps` ask a camera for a mode; `fps` is also the pace of a folder. `trust` is the
    SHA-256 fingerprint of an encrypted stream's own certificate.
    """
    if not 0 <= start < float("inf"):
        raise UsageError(f"start must be 0 seconds or more, not {start}")
    for name, value in (("duration", duration), ("fps", fps)):
        if value is not None and not 0 < value < float("inf"):
            raise UsageError(f"{name} must be more than 0, not {value}")
    return Source(_reader_for(source, size, fps, trust), start, duration)


def _reader_for(
    source: Location, size: Size | None, fps: float | None, trust: str | None
) -> Reader:
    if isinstance(source, str) and source.startswith("file://"):
        from urllib.request import url2pathname

        source = url2pathname(source.removeprefix("file://"))
    if trust is not None and not str(source).lower().startswith(tuple(f"{x}:" for x in ENCRYPTED)):
        raise UsageError("--trust is for an address that begins with https or rtsps")
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal()):
        return CameraReader(int(source), size, fps)
    if is_url(os.fspath(source)):
        return open_stream(_url_of(os.fspath(source), trust))
    if source == "-":
        return open_pipe(None)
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
            return open_pipe(path)
        return PictureReader(path) if is_picture(path) else VideoReader.of_file(path)
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error


def _url_of(text: str, trust: str | None) -> Url:
    url = Url.parse(text)
    if url is None:
        raise UsageError(f"it is unclear which part of the address is its host: {HOW_TO_WRITE}")
    if trust is None:
        return url
    from livecam.sources.tls import checked_fingerprint

    return replace(url, trusted=checked_fingerprint(trust))

"""Cameras, streams, videos and pictures, all behind `open_source`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from livecam.errors import SourceError, UsageError, reason
from livecam.imaging.images import Size
from livecam.options import SourceOptions
from livecam.options.keywords import SourceKeywords
from livecam.sources.camera import CameraReader
from livecam.sources.containers import ENCRYPTED
from livecam.sources.pictures import FolderReader, PictureReader, is_picture
from livecam.sources.pipes import open_pipe
from livecam.sources.source import Reader, Source
from livecam.sources.stream import open_stream
from livecam.sources.video import VideoReader
from livecam.urls import HOW_TO_WRITE, Url, is_url

Location = int | str | os.PathLike[str]


@SourceOptions.documented
def open_source(source: Location = 0, **keywords: Unpack[SourceKeywords]) -> Source:
    """Open a source as an iterator of frames.

    Args:
        source: A camera number, a stream URL, a video, a picture, a folder of pictures, or `-`
            for standard input.
    """
    return source_at(source, SourceOptions.from_keywords("open_source", keywords))


def source_at(location: Location, options: SourceOptions) -> Source:
    reader = _reader_for(location, options.size, options.fps, options.trust)
    return Source(reader, options.start, options.duration)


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
        return open_stream(url_of(os.fspath(source), trust))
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


def url_of(text: str, trust: str | None) -> Url:
    url = Url.parse(text)
    if url is None:
        raise UsageError(f"it is unclear which part of the address is its host: {HOW_TO_WRITE}")
    if trust is None:
        return url
    from livecam.sources.tls import checked_fingerprint

    return replace(url, trusted=checked_fingerprint(trust))

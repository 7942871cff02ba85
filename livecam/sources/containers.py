"""Opening a file, a pipe or a URL with FFmpeg."""

from pathlib import Path
from typing import Any

from livecam.errors import SourceError, reason
from livecam.sources.ffmpeg import av
from livecam.urls import Url

TIMEOUT_SECONDS = 5.0
STANDARD_INPUT = "standard input"
ENCRYPTED = "https", "rtsps", "rtmps", "tls"
Container = av.container.InputContainer
Address = Path | Url | None
"""None is standard input."""


def name_of(address: Address) -> str:
    return STANDARD_INPUT if address is None else str(address)


def open_container(address: Address, options: dict[str, str] | None = None) -> Container:
    try:
        if isinstance(address, Url):
            return _connect(address, options or {})
        # Without its protocol, `cam12:30.mp4` would be taken for one.
        return av.open("fd:" if address is None else f"file:{address}", "r", options=options)
    except av.FFmpegError as error:
        why = explain(error)
    # Raised out here, since PyAV's error holds the URL with its password.
    raise SourceError(f"cannot open {name_of(address)}: {why}")


def byte_count(container: Container) -> int:
    """In bytes, or 0 if it has no known end."""
    read_here = getattr(container.file, "file", None)
    return max(0, (container.size if read_here is None else read_here.size) or 0)


def explain(error: av.FFmpegError) -> str:
    if isinstance(error, av.InvalidDataError | av.EOFError):
        return "it is not a video or picture, or its header is damaged"
    if isinstance(error, av.ExitError):
        return "no answer in time"
    if isinstance(error, av.HTTPUnauthorizedError):
        return "the user or password was refused (401); a % in them is written %25"
    return reason(error)


def _connect(url: Url, options: dict[str, str]) -> Container:
    timeout: Any = 2 * TIMEOUT_SECONDS, TIMEOUT_SECONDS
    from livecam.sources import tls

    if url.scheme == "https":
        https = tls.Https(url, TIMEOUT_SECONDS)
        options = options | {"http_persistent": "0", "http_multiple": "0"}
        file = https.open()
        return av.open(file, "r", options=options, timeout=timeout, io_open=https.open_referred)
    options = options | tls.ffmpeg_options(
        url, TIMEOUT_SECONDS
    )  # Plain HTTP may lead to HTTPS too.
    try:
        return av.open(url.with_secrets(), "r", options=options, timeout=timeout)
    except av.FFmpegError as error:
        failure = error
    if url.scheme in ENCRYPTED:
        tls.check_certificate(url, TIMEOUT_SECONDS)
    raise failure

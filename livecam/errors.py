"""One family of errors. Each message is a single line that names the cause."""

from livecam.urls import without_secrets


class LivecamError(Exception):
    """Something that the user can put right."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class UsageError(LivecamError, ValueError):
    """An option or argument is out of range, or has the wrong type or shape."""


class SourceError(LivecamError):
    """A camera, stream or file cannot be read."""


class OutputError(LivecamError):
    """A result cannot be saved."""


class InUseError(OutputError):
    """A file cannot be replaced, because another program has it open."""


class BusyError(OutputError):
    """Another run of livecam is changing the same folder."""


class ModelError(LivecamError):
    """A brand model or a livery file cannot be read."""


class WeightsError(ModelError):
    """The network's weights cannot be had."""


def reason(error: BaseException) -> str:
    """The cause alone. Libraries append the file name or URL, and a URL may hold a password."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0]

"""One family of errors. Each message is a single line that names the cause."""

import re


class LivecamError(Exception):
    """Something that the user can put right."""


class UsageError(LivecamError, ValueError):
    """An option or argument is out of range, or has the wrong type or shape."""


class SourceError(LivecamError):
    """A camera, stream or file cannot be read."""


class OutputError(LivecamError):
    """A result cannot be saved."""


class ModelError(LivecamError):
    """A brand model or a livery file cannot be read."""


class WeightsError(ModelError):
    """The network's weights cannot be had."""


def reason(error: BaseException) -> str:
    """The cause alone. Libraries append the file name or URL, and a URL may hold a password."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0]


def without_secrets(text: str) -> str:
    """Cut URLs down to their host. Cameras take passwords in the path and the query as well."""
    # A URL that has been through `Path` has one slash left. The weights' address is no secret.
    scheme = r"(?<!file)://(?!huggingface\.co/)|\b(?:rtsps?|rtmps?|https?):/(?!/)"
    return re.sub(rf"({scheme})(?:.*@)?([^/?#\s]*)\S*", r"\1\2", text)

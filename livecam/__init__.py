"""Real-time colour quantization of video, with the names of the farm machines in view."""

from importlib import import_module
from typing import TYPE_CHECKING

from livecam.errors import LivecamError, ModelError, OutputError, SourceError, UsageError

if TYPE_CHECKING:
    from livecam.archive.scanning import scan
    from livecam.archive.sightings import Sighting
    from livecam.color.pca import PcaCompressor
    from livecam.color.quantizer import Quantization, Quantizer
    from livecam.frame import Frame, FrameResult
    from livecam.machines.detector import identify
    from livecam.machines.machine import Candidate, Machine
    from livecam.machines.teaching import teach
    from livecam.pipeline import process
    from livecam.sources import open_source

__version__ = "0.1.0"

__all__ = [
    "Candidate",
    "Frame",
    "FrameResult",
    "LivecamError",
    "Machine",
    "ModelError",
    "OutputError",
    "PcaCompressor",
    "Quantization",
    "Quantizer",
    "Sighting",
    "SourceError",
    "UsageError",
    "identify",
    "open_source",
    "process",
    "scan",
    "teach",
]

# Loaded on first use, so that `--help` and the window's process start without numba or PyAV.
_HOMES = {
    "Candidate": "machines.machine",
    "Frame": "frame",
    "FrameResult": "frame",
    "Machine": "machines.machine",
    "PcaCompressor": "color.pca",
    "Quantization": "color.quantizer",
    "Quantizer": "color.quantizer",
    "identify": "machines.detector",
    "open_source": "sources",
    "process": "pipeline",
    "Sighting": "archive.sightings",
    "scan": "archive.scanning",
    "teach": "machines.teaching",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'livecam' has no attribute {name!r}")
    return getattr(import_module(f"livecam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

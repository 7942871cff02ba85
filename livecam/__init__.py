"""Real-time colour quantization of video, with the names of the farm machines in view."""

from typing import TYPE_CHECKING

from livecam.errors import LivecamError, ModelError, OutputError, SourceError, UsageError
from livecam.lazy import exports
from livecam.system import prepare_for_opencv

if TYPE_CHECKING:
    from livecam import tray as tray
    from livecam.archive.correcting import correct as correct
    from livecam.archive.scanning import scan as scan
    from livecam.archive.sightings import Sighting as Sighting
    from livecam.color.methods import cluster as cluster
    from livecam.color.methods.fuzzy import memberships as memberships
    from livecam.color.pca import PcaCompressor as PcaCompressor
    from livecam.color.quantization import Quantization as Quantization
    from livecam.color.quantizer import Quantizer as Quantizer
    from livecam.color.stills import quantize as quantize
    from livecam.converting.counts import fit_colors as fit_colors
    from livecam.converting.files import quantize_files as quantize_files
    from livecam.frame import Frame as Frame
    from livecam.frame import FrameResult as FrameResult
    from livecam.machines.detector import identify as identify
    from livecam.machines.machine import Candidate as Candidate
    from livecam.machines.machine import Machine as Machine
    from livecam.pipeline import process as process
    from livecam.sources import open_source as open_source
    from livecam.studying import study as study
    from livecam.teaching.learning import teach as teach

__version__ = "0.2.0"

prepare_for_opencv()

_HOMES = {
    "Candidate": "machines.machine",
    "Frame": "frame",
    "FrameResult": "frame",
    "Machine": "machines.machine",
    "PcaCompressor": "color.pca",
    "Quantization": "color.quantization",
    "Quantizer": "color.quantizer",
    "Sighting": "archive.sightings",
    "cluster": "color.methods",
    "correct": "archive.correcting",
    "fit_colors": "converting.counts",
    "identify": "machines.detector",
    "memberships": "color.methods.fuzzy",
    "open_source": "sources",
    "process": "pipeline",
    "quantize": "color.stills",
    "quantize_files": "converting.files",
    "scan": "archive.scanning",
    "study": "studying",
    "teach": "teaching.learning",
    "tray": "tray",
}
__all__ = ["LivecamError", "ModelError", "OutputError", "SourceError", "UsageError"]
__all__.extend(_HOMES)
__getattr__ = exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

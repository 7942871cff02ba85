from . import tray as tray
from .archive.correct import correct as correct
from .archive.scan import scan as scan
from .archive.sightings import Sighting as Sighting
from .color.methods import cluster as cluster
from .color.methods.fuzzy import memberships as memberships
from .color.palettes import Quantization as Quantization
from .color.pca import PcaCompressor as PcaCompressor
from .color.stills import quantize as quantize
from .color.video.quantizer import Quantizer as Quantizer
from .convert.counts import fit_colors as fit_colors
from .convert.files import quantize_files as quantize_files
from .errors import LivecamError as LivecamError
from .errors import ModelError as ModelError
from .errors import OutputError as OutputError
from .errors import SourceError as SourceError
from .errors import UsageError as UsageError
from .frame import Frame as Frame
from .machines.detector import identify as identify
from .machines.machine import Candidate as Candidate
from .machines.machine import Machine as Machine
from .pipeline import process as process
from .result import FrameResult as FrameResult
from .sources import open_source as open_source
from .studies.report import study as study
from .teaching.teach import teach as teach

__version__: str

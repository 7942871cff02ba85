"""Real-time colour quantization of video, with the names of the farm machines in view."""

import lazy_loader

from livecam.runtime.system import prepare_for_opencv

__version__ = "0.3.0"

prepare_for_opencv()

# The public names are listed in __init__.pyi. Each loads on first use, so that `--help` starts
# without numba, PyAV or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

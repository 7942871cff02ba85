"""Objects on a plain background: segment, measure, then group or classify."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

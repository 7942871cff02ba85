"""The one place that imports PyAV.

Both wheels bundle X libraries, and `cv2.imshow` hangs for ever if PyAV's were loaded first.
"""

import cv2  # noqa: F401

from livecam.runtime.system import without_duplicate_class_warning

with without_duplicate_class_warning():
    import av
    import av.filter

__all__ = ["av"]

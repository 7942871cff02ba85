"""The one place that imports PyAV.

Both wheels bundle X libraries, and `cv2.imshow` hangs for ever if PyAV's were loaded first.
"""

import cv2  # noqa: F401

# isort: split
import av
import av.filter

__all__ = ["av"]

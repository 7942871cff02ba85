"""What passes between the stages."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from livecam.imaging.images import Image, png_bytes

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, eq=False)
class Frame:
    image: Image
    """Upright, with square pixels, in sRGB."""
    time: float
    """Seconds from the start of the source, by its timestamps."""
    index: int = 0
    """Counts the frames read, those dropped included."""
    duration: float = 0.0
    picture: Path | None = None
    """The file, if this is a picture that has nothing to do with the frame before."""
    jumped: bool = False
    """It follows a seek."""
    still_for: float = 0.0
    """Seconds of frames before it that were left out, since they showed nothing new."""
    arrived: float | None = None
    """For a live frame, `time.monotonic()` when it came in."""
    clock: datetime | None = None
    """The time of day, where that is known."""

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        return png_bytes(self.image)

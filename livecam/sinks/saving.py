"""What the user asked to have saved, and how."""

from dataclasses import dataclass
from pathlib import Path

from livecam.images import Size, fitted
from livecam.options import CRF

LARGEST_CLIP = 8192, 8192


@dataclass(frozen=True)
class Saving:
    output: Path | None = None
    log: Path | None = None
    force: bool = False
    size: Size | int | None = None
    """Exactly this width and height, or this long side."""
    crf: int = CRF.default
    sightings: Path | None = None

    def size_for(self, natural: Size) -> Size:
        if isinstance(self.size, int):
            return fitted(natural, (self.size, self.size))
        return self.size or natural

    def clip_size_for(self, natural: Size) -> Size:
        return min(self.size_for(natural), fitted(self.size_for(natural), LARGEST_CLIP))

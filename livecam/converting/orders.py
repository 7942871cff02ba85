"""What a worker is asked to do with one file, and what it reports."""

from dataclasses import dataclass
from pathlib import Path

from livecam.color.recipe import Recipe
from livecam.images import Size
from livecam.options import COMPONENTS, FPS


@dataclass(frozen=True)
class Conversion(Recipe):
    pca: int | None = None
    dither: bool = False
    output_size: Size | int | None = None
    start: float = 0.0
    duration: float | None = None
    fps: float = FPS.default

    def __post_init__(self) -> None:
        super().__post_init__()
        FPS.checked(self.fps)
        if self.pca is not None:
            COMPONENTS.checked(self.pca)


@dataclass(frozen=True)
class Order:
    source: Path
    is_clip: bool
    output: Path
    palette: Path | None
    conversion: Conversion


@dataclass(frozen=True)
class Converted:
    file: Path
    output: Path | None = None
    bytes_before: int = 0
    bytes_after: int = 0
    palette: list[str] | None = None
    """Hex colours; None for a JPEG."""
    psnr: float | None = None
    """Infinite where nothing was lost."""
    error: str | None = None

"""What passes between the stages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from livecam.images import Colors, Image, hex_color
from livecam.marks import Marks

if TYPE_CHECKING:
    from livecam.color.apply import Labels
    from livecam.color.quantization import Quantization
    from livecam.machines.classic import ClassicVerdict
    from livecam.machines.machine import Machine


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


@dataclass(frozen=True)
class PcaFigures:
    components: int
    variance_kept: float
    ratio: float


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: Frame
    quantization: "Quantization"
    machines: "list[Machine]" = field(default_factory=list)
    classic: "ClassicVerdict | None" = None
    pca: PcaFigures | None = None
    marks: Marks | None = None
    """What the effects found."""

    @property
    def image(self) -> Image:
        return self.quantization.image

    @property
    def palette(self) -> Colors:
        return self.quantization.palette

    @property
    def labels(self) -> "Labels":
        return self.quantization.labels

    @property
    def time(self) -> float:
        return self.frame.time

    @property
    def index(self) -> int:
        return self.frame.index

    def to_dict(self) -> dict[str, Any]:
        """One line of `--log`."""
        shares = zip(self.palette, self.quantization.shares.round(5).tolist(), strict=True)
        line: dict[str, Any] = {
            "frame": self.index,
            "time": round(self.time, 6),
            "palette": [{"color": hex_color(color), "share": share} for color, share in shares],
            "machines": [machine.to_dict() for machine in self.machines],
        }
        if self.frame.picture is not None:
            line["file"] = str(self.frame.picture)
        if self.classic is not None:
            line["classic"] = {"hue": self.classic.hue, "verdict": self.classic.verdict}
        if self.pca is not None:
            line["pca"] = {name: round(value, 4) for name, value in vars(self.pca).items()}
        return line | (self.marks.to_dict() if self.marks else {})

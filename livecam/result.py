"""What the pipeline makes of one frame."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from livecam.frame import Frame
from livecam.imaging.images import Colors, Fact, Floats, Image, Rectangle, hex_color, png_bytes
from livecam.machines.areas import AreaReport
from livecam.runtime.text import counted

if TYPE_CHECKING:
    from livecam.color.kernels.apply import Labels
    from livecam.color.palettes import Quantization
    from livecam.machines.machine import ClassicVerdict, Machine
    from livecam.tray.tally import Tally


@dataclass(frozen=True)
class Face:
    box: Rectangle
    eyes: list[Rectangle]


@dataclass(frozen=True, eq=False)
class Marks:
    """A field for each effect; None where it is off."""

    edges: Image | None = None
    """A mask, which may be smaller than the frame."""
    corners: Floats | None = None
    """Rows of x and y."""
    faces: list[Face] | None = None
    tray: "Tally | None" = None

    def to_dict(self) -> dict[str, Any]:
        line: dict[str, Any] = {}
        if self.corners is not None:
            line["corners"] = len(self.corners)
        if self.faces is not None:
            line["faces"] = [{"box": face.box, "eyes": face.eyes} for face in self.faces]
        if self.tray is not None:
            line["tray"] = self.tray.to_dict()
        return line

    def facts(self) -> list[Fact]:
        facts: list[Fact] = []
        if self.faces is not None:
            facts.append(counted(len(self.faces), "face"))
        return facts + (self.tray.facts() if self.tray else [])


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
    areas: AreaReport | None = None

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

    def _repr_png_(self) -> bytes:
        """For notebooks."""
        from livecam.machines.labels import render_machines

        return png_bytes(render_machines(self.image, self.machines))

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
        if self.areas is not None:
            line |= self.areas.to_dict()
        return line | (self.marks.to_dict() if self.marks else {})

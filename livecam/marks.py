"""What the effects found in a frame."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from livecam.images import Fact, Floats, Image

if TYPE_CHECKING:
    from livecam.effects.faces import Face
    from livecam.tray.tally import Tally


@dataclass(frozen=True, eq=False)
class Marks:
    """A field for each effect; None where it is off."""

    edges: Image | None = None
    """A mask, which may be smaller than the frame."""
    corners: Floats | None = None
    """Rows of x and y."""
    faces: "list[Face] | None" = None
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
            facts.append(f"{len(self.faces)} face{'s' * (len(self.faces) != 1)}")
        return facts + (self.tray.facts() if self.tray else [])

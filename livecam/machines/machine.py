"""A machine, as users see it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    brand: str
    confidence: float


@dataclass(frozen=True)
class Machine:
    id: int
    """Stable while the machine is tracked."""
    kind: str
    """`tractor`, `combine` or `other`."""
    brand: str | None
    """A slug or a taught name; None when not sure enough."""
    confidence: float
    """The chance that the first candidate is right."""
    candidates: list[Candidate]
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in upright source pixels."""
    paint: list[str]
    """Hex colours, the body's first."""
    label: str
    """For the screen: "Fendt", "Case IH or Massey Ferguson", "Bizon?" or "Unknown"."""
    missed: bool = False
    """The last look did not find it, so it may be gone."""

    def to_dict(self) -> dict[str, Any]:
        candidates = [dict(vars(candidate)) for candidate in self.candidates]
        fields = {name: value for name, value in vars(self).items() if name != "missed"}
        return {**fields, "candidates": candidates, "box": list(self.box)}

"""A machine, as users see it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from livecam.boxes import Box
    from livecam.machines.tracking.appearance import Appearance


@dataclass(frozen=True)
class Candidate:
    brand: str
    confidence: float


@dataclass(frozen=True, eq=False)
class TrackFacts:
    """What it takes to tell whether a later track is of the same machine."""

    appearance: "Appearance"
    detections: int
    time_lapse: float
    first_found: "tuple[float, Box] | None"
    """A time and a box, from just before it was sure enough to be shown."""
    view_weight: float
    """How well the big models have seen it."""
    after_cut: bool
    """It was there when a new shot began."""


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
    """For the screen: "Fendt", "Case IH or Massey Ferguson" or "Unknown"."""
    missed: bool = False
    """The last detection pass did not find it, so it may be gone."""
    make: str | None = None
    """The manufacturer's slug, also where `brand` is a taught name; None when not sure enough."""
    series: str | None = None
    """Such as "Tucano", where it could be read."""
    lettering: list[str] = field(default_factory=list)
    """The text that was read on it."""
    track: TrackFacts | None = field(default=None, repr=False, compare=False)

    @property
    def title(self) -> str:
        """The label and, after a make's name, its series: "Claas Tucano"."""
        is_make = self.brand is not None and self.brand == self.make
        return f"{self.label} {self.series}" if is_make and self.series else self.label

    def to_dict(self) -> dict[str, Any]:
        candidates = [dict(vars(candidate)) for candidate in self.candidates]
        fields = {name: x for name, x in vars(self).items() if name not in ("missed", "track")}
        return {**fields, "candidates": candidates, "box": list(self.box)}

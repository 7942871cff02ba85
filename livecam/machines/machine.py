"""A machine as users see it, and the classic rule's verdict on a palette."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from livecam.imaging.images import Colors, Image

if TYPE_CHECKING:
    from livecam.imaging.boxes import Box
    from livecam.machines.paint import Appearance

UNKNOWN, SEVERAL = "unknown", "more than one result"
_BRANDS = ("bizon", "deutz-fahr", "massey-ferguson")
_LABELS = {
    "bizon": "Bizon",
    "deutz-fahr": "Deutz-Fahr",
    "massey-ferguson": "Massey Ferguson",
    UNKNOWN: "Unknown",
    SEVERAL: "More than one result",
}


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
    view: Image | None = None
    """A small copy of the best crop that the big models have seen."""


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
    reason: str | None = None
    """Why it has no name, such as "too small"; None if it has one."""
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


@dataclass(frozen=True)
class ClassicVerdict:
    hue: str
    """Stage one: the channel with the largest sum over the palette."""
    verdict: str
    """Stage two: a brand's slug, UNKNOWN or SEVERAL."""

    @property
    def label(self) -> str:
        return _LABELS[self.verdict]


def classic_verdict(palette: Colors) -> ClassicVerdict:
    """The published two-stage rule, on the palette alone. It is a baseline, and mostly wrong.

    A colour votes for a brand when one of its channels exceeds the other two together.
    """
    colors = palette.astype(np.int64)
    voted = np.flatnonzero((2 * colors > colors.sum(axis=1, keepdims=True)).any(axis=0))
    verdict = SEVERAL if len(voted) else UNKNOWN
    if len(voted) == 1:
        verdict = _BRANDS[voted[0]]
    return ClassicVerdict(("blue", "green", "red")[colors.sum(axis=0).argmax()], verdict)

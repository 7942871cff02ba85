"""The published two-stage rule, on the palette alone. A baseline: it is mostly wrong."""

from dataclasses import dataclass

import numpy as np

from livecam.images import Colors

UNKNOWN, SEVERAL = "unknown", "more than one result"
_HUES = ("blue", "green", "red")
_BRANDS = ("bizon", "deutz-fahr", "massey-ferguson")
_LABELS = {
    "bizon": "Bizon",
    "deutz-fahr": "Deutz-Fahr",
    "massey-ferguson": "Massey Ferguson",
    UNKNOWN: "Unknown",
    SEVERAL: "More than one result",
}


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
    """A colour votes for a brand when one of its channels exceeds the other two together."""
    colors = palette.astype(np.int64)
    voted = np.flatnonzero((2 * colors > colors.sum(axis=1, keepdims=True)).any(axis=0))
    verdict = _BRANDS[voted[0]] if len(voted) == 1 else SEVERAL if len(voted) else UNKNOWN
    return ClassicVerdict(_HUES[colors.sum(axis=0).argmax()], verdict)

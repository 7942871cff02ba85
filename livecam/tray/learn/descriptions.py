"""What sets a group apart, in a grower's words."""

import numpy as np

from livecam.imaging.images import Doubles
from livecam.tray.learn.samples import Samples
from livecam.tray.measure.descriptors import FAMILY_OF

# For each measure: the words for less and for more, and the least difference that anyone would see.
# Sizes and ratios are compared as logarithms, so that theirs is a share.
_WORDS = {
    "MajorAxisLength": ("shorter", "longer", 0.04),
    "MinorAxisLength": ("narrower", "wider", 0.04),
    "AspectRation": ("rounder", "more slender", 0.04),
    "Solidity": ("more uneven in outline", "smoother in outline", 0.01),
    "TriangleFill": ("less pointed", "more pointed", 0.04),
    "Green": ("darker", "lighter", 8.0),
    "RedOverGreen": ("less red", "redder", 6.0),
    "BlueOverGreen": ("yellower", "less yellow", 6.0),
    "ToneSpread": ("more even in colour", "more mottled", 4.0),
}
_PROPORTIONS = "MajorAxisLength", "MinorAxisLength", "AspectRation"
_TOGETHER = {("shorter", "narrower"): "smaller", ("longer", "wider"): "larger"}
# In standard deviations of all the samples.
_LEAST_DIFFERENCE = 0.5
_MOST_WORDS = 3


def described(samples: Samples, is_member: np.ndarray) -> str:
    """Such as "Shorter and rounder than the others"."""
    strengths = {}
    for name in (name for name in samples.names if name in _WORDS or name not in FAMILY_OF):
        less, more, least = _WORDS.get(name, (f"lower in {name}", f"higher in {name}", 0.0))
        values: Doubles = samples.columns([name])[:, 0]
        values = np.log(values.clip(1e-9)) if name in _PROPORTIONS else values
        difference = values[is_member].mean() - values[~is_member].mean()
        if abs(difference) > max(least, _LEAST_DIFFERENCE * values.std()):
            strengths[more if difference > 0 else less] = abs(difference) / values.std()
    for pair, word in _TOGETHER.items():
        if all(one in strengths for one in pair):
            strengths[word] = max(map(strengths.pop, pair))
    strongest = sorted(strengths, key=lambda word: -strengths[word])[:_MOST_WORDS]
    if not strongest:
        return "Much like the average"
    *first, last = strongest
    text = f"{', '.join(first)} and {last}" if first else last
    return f"{text[0].upper()}{text[1:]} than the others"

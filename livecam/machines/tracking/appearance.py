"""Whether two sights are of one machine, by their paint and the naming model's embedding."""

from dataclasses import dataclass

import numpy as np

from livecam.images import Floats
from livecam.machines import paint

# Points of a similarity and its log odds of one machine. Alike is weak evidence, since a farm has
# several machines of one make; unlike is strong.
_HUE_OVERLAPS, _HUE_LOG_ODDS = (0.3, 0.75, 0.95), (-10, 0, 0.5)
_COSINES, _COSINE_LOG_ODDS = (0.5, 0.75, 0.9), (-5, 0, 1)
# With less of the machine in colour than this, as at night, its hues count for less.
_TELLING_COLOUR = 0.1


@dataclass(frozen=True, eq=False)
class Appearance:
    colours: Floats
    """The share of each of the paint's bins."""
    embedding: Floats | None = None

    def log_odds(self, other: "Appearance") -> float:
        hues, other_hues = paint.hue_shares(self.colours), paint.hue_shares(other.colours)
        amounts = hues.sum() + 1e-6, other_hues.sum() + 1e-6
        overlap = np.sqrt(hues * other_hues).sum() / np.sqrt(amounts[0] * amounts[1])
        telling = min(1, min(amounts) / _TELLING_COLOUR)
        odds = telling * np.interp(overlap, _HUE_OVERLAPS, _HUE_LOG_ODDS)
        if self.embedding is not None and other.embedding is not None:
            odds += np.interp(cosine(self.embedding, other.embedding), _COSINES, _COSINE_LOG_ODDS)
        return float(odds)


def cosine(first: Floats, second: Floats) -> float:
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))

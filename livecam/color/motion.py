"""What a few hundred pixels, always the same ones, say about the change between two frames."""

from dataclasses import dataclass

import numpy as np

from livecam.color.kmeans import sample_batch
from livecam.images import Floats, Image
from livecam.jit import kernel

_GRID = 24
_IN_ORDER = np.zeros(_GRID**2, np.float32)
# Changes are summed over the channels. Noise of deviation 1 has about this median change.
_CHANGE_PER_DEVIATION = 3.2
_STRONGEST_NOISE = 12


@dataclass(frozen=True)
class Change:
    noise: float = 0.0
    """The deviation of sensor noise, in levels, if the scene is still."""
    still: bool = False
    same_layout: bool = False


class ChangeProbe:
    def __init__(self) -> None:
        self._pixels = np.empty((3, 0), np.float32)

    def measure(self, image: Image) -> Change:
        before, self._pixels = self._pixels, sample_batch(image, _GRID, _GRID**2, _IN_ORDER)
        if before.shape != self._pixels.shape:
            return Change()
        median, high, correlation = _compare(before, self._pixels)
        noise = median / _CHANGE_PER_DEVIATION
        # Noise changes all pixels alike; motion changes edges far more than the rest.
        still = noise <= _STRONGEST_NOISE and high <= 2 * median + 4
        return Change(noise if still else 0.0, still, correlation > 0.8)


@kernel
def _compare(before: Floats, after: Floats) -> tuple[int, int, float]:
    """The median change, its 85th percentile, and the correlation of brightness."""
    count, histogram = before.shape[1], np.zeros(3 * 255 + 1, np.int64)
    sum_a = sum_b = sum_aa = sum_bb = sum_ab = 0.0
    for i in range(count):
        a = b = change = 0.0
        for axis in range(3):
            a, b = a + before[axis, i], b + after[axis, i]
            change += abs(before[axis, i] - after[axis, i])
        histogram[int(change)] += 1
        sum_a, sum_b = sum_a + a, sum_b + b
        sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
    seen = median = high = 0
    for pixels in histogram:
        seen += int(pixels)
        median += seen < 0.5 * count
        high += seen < 0.85 * count
    spread = (count * sum_aa - sum_a**2) * (count * sum_bb - sum_b**2)
    return median, high, (count * sum_ab - sum_a * sum_b) / (max(spread, 0.0) ** 0.5 + 1)

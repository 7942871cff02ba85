"""What a few hundred pixels, always the same ones, say about the change between two frames."""

from dataclasses import dataclass

import numpy as np

from livecam.color.kernels.kmeans import sample_batch
from livecam.imaging.change import CutDetector
from livecam.imaging.images import Floats, Image
from livecam.runtime.jit import kernel

_GRID_PIXELS = 24
# Changes are summed over the channels. Noise of deviation 1 has about this median change.
_LEVELS_PER_DEVIATION = 3.2
_STRONGEST_NOISE_LEVELS = 12


@dataclass(frozen=True)
class Change:
    noise: float = 0.0
    """The deviation of sensor noise, in levels, if the scene is still."""
    still: bool = False
    is_cut: bool = True


class ChangeProbe:
    def __init__(self) -> None:
        self._pixels = np.empty((3, 0), np.float32)
        self._in_order = np.zeros(_GRID_PIXELS**2, np.float32)
        self._cuts = CutDetector()

    def measure(self, image: Image) -> Change:
        before = self._pixels
        self._pixels = sample_batch(image, _GRID_PIXELS, _GRID_PIXELS**2, self._in_order)
        if before.shape != self._pixels.shape:
            return Change()
        median, high = _quantiles_of_change(before, self._pixels)
        noise = median / _LEVELS_PER_DEVIATION
        # Noise changes all pixels alike; motion changes edges far more than the rest.
        still = noise <= _STRONGEST_NOISE_LEVELS and high <= 2 * median + 4
        return Change(noise if still else 0.0, still, self._cuts.is_cut(median / 3))


@kernel
def _quantiles_of_change(before: Floats, after: Floats) -> tuple[int, int]:
    """The median and the 85th percentile."""
    count = before.shape[1]
    histogram = np.zeros(3 * 255 + 1, np.int64)
    for i in range(count):
        change = 0.0
        for axis in range(3):
            change += abs(before[axis, i] - after[axis, i])
        histogram[int(change)] += 1
    seen = median = high = 0
    for pixels in histogram:
        seen += int(pixels)
        median += seen < 0.5 * count
        high += seen < 0.85 * count
    return median, high

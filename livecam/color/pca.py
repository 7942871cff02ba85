"""PCA compression: each channel is a matrix, of which the first components are kept."""

import threading

import numpy as np

from livecam.imaging.images import Floats, Image, checked_image
from livecam.options import COMPONENTS, DEFAULT_COMPONENTS
from livecam.runtime.jit import kernel, read_only

# For each subspace step, the part of the residual that it must remove for another to follow.
# One step follows ordinary motion to about 0.2 dB; a cut takes several.
WORTHWHILE_GAINS = (0.3, *[0.04] * 7)


class PcaCompressor:
    """Rebuilds frames from their first components (uncentred). Each call warm-starts the next.

    After a call, `variance_kept` is the part of the channels' variance that the result keeps,
    and `ratio` is the number of pixel values over the number of values in the two factors.

    Args:
        components: How many to keep for each channel, from 1 to 1024.
    """

    def __init__(self, components: int = DEFAULT_COMPONENTS) -> None:
        self.components = COMPONENTS(components)
        self.variance_kept = 1.0
        self.ratio = 1.0
        self._planes = np.empty((3, 0, 0), np.float32)
        self._lock = threading.Lock()

    def compress(self, image: Image) -> Image:
        """The reconstruction of a height x width x 3 uint8 image."""
        image = checked_image(image)
        height, width = image.shape[:2]
        with self._lock:
            if self.components >= min(height, width):
                self.variance_kept = self.ratio = 1.0
                return image.copy()
            if self._planes.shape[1:] != (height, width):
                self._start(height, width)
            total, energy = _split(read_only(image), self._planes)
            scores, basis, residual = self._fit(energy.sum())
            variance = (energy - total**2 / (height * width)).sum()
            self.variance_kept = float(np.clip(1 - residual / variance, 0, 1)) if variance else 1.0
            self.ratio = height * width / (self.components * (height + width))
            return _merge(np.matmul(scores, basis, out=self._planes))

    def _start(self, height: int, width: int) -> None:
        self._planes = np.empty((3, height, width), np.float32)
        shape = 3, self.components, width
        self._noise = np.random.default_rng(0).standard_normal(shape, np.float32)
        self._noise /= np.sqrt(width)
        self._basis = self._noise

    def _fit(self, energy: float) -> tuple[Floats, Floats, float]:
        """Subspace iteration. Returns two factors of the result, and the squared error."""
        for worthwhile in WORTHWHILE_GAINS:
            scores, old_energy = _orthonormal(self._basis @ self._planes.transpose(0, 2, 1))
            loadings = scores @ self._planes
            basis, new_energy = _orthonormal(loadings)
            # A trace of noise brings back directions that a flat frame has emptied.
            self._basis = basis + np.float32(1e-4) * self._noise
            residual = max(energy - new_energy, 0.0)
            if new_energy - old_energy <= worthwhile * residual:
                break
        return scores.transpose(0, 2, 1), loadings, residual


def _orthonormal(rows: Floats) -> tuple[Floats, float]:
    """Orthonormal rows with the same span, by Cholesky QR, and the rows' summed squares."""
    precise = rows.astype(np.float64)
    gram = precise @ precise.transpose(0, 2, 1)
    energy = float(np.trace(gram, axis1=1, axis2=2).sum())
    ridge = (1e-13 * energy + 1e-9) * np.eye(rows.shape[1])  # Rows may be dependent, or zero.
    inverse = np.linalg.inv(np.linalg.cholesky(gram + ridge))
    return (inverse @ precise).astype(np.float32), energy


@kernel
def _split(image: Image, planes_out: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Fill the planes; return each one's sum and its sum of squares."""
    height, width = image.shape[:2]
    rows = image.reshape(height, -1)
    total = np.zeros(3)
    energy = np.zeros(3)
    for y in range(height):
        row = rows[y]
        blue = planes_out[0, y]
        green = planes_out[1, y]
        red = planes_out[2, y]
        for x in range(width):
            blue[x] = row[3 * x]
            green[x] = row[3 * x + 1]
            red[x] = row[3 * x + 2]
        for axis in range(3):
            values = planes_out[axis, y]
            row_total = 0.0
            row_energy = 0.0
            for x in range(width):
                value = np.float64(values[x])
                row_total += value
                row_energy += value * value
            total[axis] += row_total
            energy[axis] += row_energy
    return total, energy


@kernel
def _merge(planes: Floats) -> Image:
    values = planes.reshape(3, -1)
    image = np.empty(3 * values.shape[1], np.uint8)
    for i in range(values.shape[1]):
        for axis in range(3):
            value = min(max(values[axis, i] + np.float32(0.5), np.float32(0)), np.float32(255))
            image[3 * i + axis] = np.int32(value)
    return image.reshape(planes.shape[1], planes.shape[2], 3)

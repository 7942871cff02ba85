"""The quantizer: decides when the palette changes, and applies it."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from livecam.color import kmeans
from livecam.color.apply import Labels, apply_palette
from livecam.color.fitting import Centroids
from livecam.color.motion import Change, ChangeProbe
from livecam.errors import UsageError
from livecam.images import Colors, Floats, Image, checked_image
from livecam.jit import read_only
from livecam.options import COLORS, SEED, WORK_SIZE

# A palette on screen is replaced only by one with this much less error.
WORTHWHILE_GAIN = 0.01
# The colours have shifted when the error changes by this factor or this share of the pixels moves
# to other colours. That is a cut if the layout changed too, or the error doubled.
SHIFT_ERROR_FACTOR, SHIFT_SHARE_MOVED, CUT_ERROR_FACTOR = 1.25, 0.15, 2
# In a still scene a pixel keeps its colour until noise no longer explains the gain from changing.
# That gain scales with the noise and with the gap between colours, which goes as the RMS error.
LOYALTY_PER_NOISE, MAX_LOYALTY_PER_ERROR = 10, 1.0
_OUT_OF_REACH = 4000  # Where a slot waits while no pixel has its colour.
_SHARE_PIXELS = 65_536
_LARGEST_BATCH = 1 << 16  # Sums of this many bytes are exact in float32.
_CHANCES = 2 * _LARGEST_BATCH


@dataclass(frozen=True, eq=False)
class Quantization:
    """`palette[labels]` equals `image`."""

    image: Image
    palette: Colors
    labels: Labels

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """Each colour's part of the picture, counted on an even grid where that is large."""
        step = max(1, int((self.labels.size / _SHARE_PIXELS) ** 0.5))
        labels = self.labels[::step, ::step].ravel()
        return np.bincount(labels, minlength=len(self.palette)) / labels.size


@dataclass(frozen=True)
class _Fit:
    """How well a palette suits a batch."""

    error: float
    shares: NDArray[np.float64]

    @classmethod
    def of(cls, palette: Floats, batch: Floats) -> "_Fit":
        labels, distances, _ = kmeans.assign(batch, palette)
        shares = np.bincount(labels, minlength=len(palette)) / len(labels)
        return cls(kmeans.total(distances) / len(labels), shares)

    def shifted_from(self, earlier: "_Fit") -> bool:
        low, high = sorted((self.error, earlier.error))
        moved = np.abs(self.shares - earlier.shares).sum() / 2
        return bool(high > SHIFT_ERROR_FACTOR * low or moved > SHIFT_SHARE_MOVED)


class Quantizer:
    """Reduces frames to a few colours. Each call warm-starts the next, so use one per video."""

    def __init__(
        self, colors: int = COLORS.default, work_size: int = WORK_SIZE.default, seed: int = 0
    ) -> None:
        self.colors = COLORS.checked(colors)
        self.work_size = WORK_SIZE.checked(work_size)
        self._seed = SEED.checked(seed)
        self._batch_size = min(max(4096, 128 * self.colors), 16_384)
        self._lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._random = np.random.default_rng(self._seed)
        self._chances = self._random.random(_CHANCES, np.float32)
        self._centroids = Centroids(self.colors, self._random)
        self._reserved = np.empty((0, 3), np.uint8)
        self._palette = np.full((self.colors, 3), _OUT_OF_REACH, np.float32)
        self._used = np.zeros(self.colors, np.bool_)
        self._fit = _Fit(0.0, np.zeros(self.colors))
        self._probe = ChangeProbe()
        self._labels: Labels | None = None

    def quantize(self, image: Image, reserved: ArrayLike = ()) -> Quantization:
        """Quantize one frame. `reserved` BGR colours take places in the palette as they are."""
        image = read_only(checked_image(image))
        colors = self._checked_reserved(reserved)
        with self._lock:
            change = self._probe.measure(image)
            self._refit(image, colors, change)
            error = self._fit.error
            loyalty = int(
                min(LOYALTY_PER_NOISE * change.noise * error**0.5, MAX_LOYALTY_PER_ERROR * error)
            )
            palette = self._palette[self._used].astype(np.uint8)
            painted, self._labels = apply_palette(image, palette, self._labels, loyalty)
            return Quantization(painted, palette, self._labels)

    def _checked_reserved(self, reserved: ArrayLike) -> Colors:
        colors = np.asarray(reserved)
        if colors.size == 0:
            return np.empty((0, 3), np.uint8)
        valid = colors.ndim == 2 and colors.shape[1] == 3 and colors.dtype.kind in "iu"
        if not (valid and len(colors) < self.colors and 0 <= colors.min() <= colors.max() <= 255):
            raise UsageError(f"reserved must be fewer than {self.colors} BGR colours of 0 to 255")
        return colors.astype(np.uint8)

    def _sample(self, image: Image, count: int) -> Floats:
        start = self._random.integers(_CHANCES - count)
        return kmeans.sample_batch(image, self.work_size, count, self._chances[start:])

    def _refit(self, image: Image, reserved: Colors, change: Change) -> None:
        centroids, batch = self._centroids, self._sample(image, self._batch_size)
        earlier, self._fit = self._fit, _Fit.of(self._palette, batch)
        forced = not np.array_equal(reserved, self._reserved)
        released = len(reserved) < len(self._reserved)
        if forced:
            self._reserved = reserved
            centroids.reserve(reserved)
        # A rare colour may just have missed the batch, unless the batch is the whole frame.
        expected = earlier.shares * batch.shape[1] >= 8 * (batch.shape[1] == self._batch_size)
        forced |= (self._used & ~centroids.fixed & expected & (self._fit.shares == 0)).any()
        shifted = self._fit.shifted_from(earlier)
        jumped = self._fit.error > CUT_ERROR_FACTOR * earlier.error
        if jumped or released or not self._used.any() or (shifted and not change.same_layout):
            batch = self._sample(image, min(8 * self._batch_size, _LARGEST_BATCH))
            self._fit, self._labels = _Fit.of(self._palette, batch), None
            centroids.fit_afresh(batch, thorough=not self._used.any())
            self._offer(batch, forced or ((self._fit.shares > 0) != self._used).any())
        elif change.still and not shifted and not forced:
            # Centroids flatter the batch they were fitted on, so judge them before they see it.
            self._offer(batch, forced=False)
            centroids.refine(batch)
        else:
            centroids.follow(batch)
            self._offer(batch, forced)

    def _offer(self, batch: Floats, forced: bool) -> None:
        """Show the centroids if they are clearly better than the palette on screen."""
        palette = self._centroids.rounded()
        fit = _Fit.of(palette, batch)
        needed = WORTHWHILE_GAIN + self.colors / batch.shape[1]  # Chance alone gains about k/n.
        if forced or fit.error < (1 - needed) * self._fit.error:
            used = (fit.shares > 0) | self._centroids.fixed
            if (used != self._used).any():
                self._labels = None  # The same label now means another colour.
            palette[~used] = _OUT_OF_REACH
            self._palette, self._used, self._fit = palette, used, fit

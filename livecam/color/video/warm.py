"""Warm-started mini-batch k-means: decides when the palette on screen changes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from livecam.color.kernels import kmeans
from livecam.color.palettes import palette_error
from livecam.color.video.probe import Change
from livecam.imaging.images import Colors, Floats, Image
from livecam.options import PaletteOptions

# A palette on screen is replaced only by one with this much less error.
LEAST_GAIN_SHARE = 0.01
# The colours have shifted when the error changes by this factor or this share of the pixels moves
# to other colours. At a cut, or where the error has doubled, the palette is then fitted afresh.
SHIFT_ERROR_FACTOR, SHIFT_SHARE_MOVED = 1.25, 0.15
_UNUSED_LEVEL = 4000  # Where a slot waits while no pixel has its colour.
_UNIFORMS = 2 * kmeans.LARGEST_BATCH

# The weight that earlier batches keep. Counts that only grow would freeze the palette.
COUNT_DECAY = 0.7
# One colour of k accounts for about 1/k of the error. A relocation must gain this part of that;
# more in a still scene, where it costs the centroids that were averaged over many batches.
MOVING_GAIN_SHARE, STILL_GAIN_SHARE = 0.1, 0.25
# The part of the error that centroids may owe to lagging.
MOST_LAG_SHARE = 0.01
# In a larger palette one colour matters little and a relocation costs much, so most frames try
# none. With twice as many there is a colour near every pixel, and one step a frame will do.
LARGE_PALETTE_COLORS = 64


@dataclass(frozen=True)
class _Fit:
    """How well a palette suits a batch."""

    error: float
    shares: NDArray[np.float64]

    @classmethod
    def of(cls, palette: Floats, batch: Floats) -> "_Fit":
        return cls(*kmeans.error_and_shares(batch, palette))

    def shifted_from(self, earlier: "_Fit") -> bool:
        low, high = sorted((self.error, earlier.error))
        moved = np.abs(self.shares - earlier.shares).sum() / 2
        return bool(high > SHIFT_ERROR_FACTOR * low or moved > SHIFT_SHARE_MOVED)


class PaletteFitter(Protocol):
    """Gives each frame of a video its palette."""

    relabelled: bool
    """Since the last frame, a label has come to mean another colour."""

    @property
    def error(self) -> float: ...

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors: ...


class FixedPalette:
    def __init__(self, palette: Colors) -> None:
        self.relabelled = False
        self.error = 0.0
        self._palette = palette
        self._uniforms = np.random.default_rng(0).random(1024, np.float32)

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors:
        batch = kmeans.sample_batch(image, max(image.shape), len(self._uniforms), self._uniforms)
        self.error = palette_error(self._palette, batch)
        return self._palette.copy()


def batch_size(colors: int) -> int:
    return min(max(4096, 128 * colors), 16_384)


class WarmPalette:
    def __init__(self, colors: int, work_size: int, options: PaletteOptions) -> None:
        self.colors = colors
        self.work_size = work_size
        self.relabelled = False
        self._batch_size = batch_size(colors)
        self._random = np.random.default_rng(options.seed)
        self._options = options
        self._uniforms = self._random.random(_UNIFORMS, np.float32)
        self._centroids = Centroids(colors, self._random)
        self._reserved = np.empty((0, 3), np.uint8)
        self._palette = np.full((colors, 3), _UNUSED_LEVEL, np.float32)
        self._used = np.zeros(colors, np.bool_)
        self._fit = _Fit(0.0, np.zeros(colors))
        self._may_rest = False

    @property
    def error(self) -> float:
        return self._fit.error

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors:
        self.relabelled = False
        self._refit(image, reserved, change)
        return self._palette[self._used].astype(np.uint8)

    def _sample(self, image: Image, count: int) -> Floats:
        start = self._random.integers(_UNIFORMS - count)
        batch = kmeans.sample_batch(image, self.work_size, count, self._uniforms[start:])
        return kmeans.sorted_by_color(batch) if self.colors > kmeans.FEW_CENTROIDS else batch

    def _refit(self, image: Image, reserved: Colors, change: Change) -> None:
        centroids = self._centroids
        batch = self._sample(image, self._batch_size)
        earlier = self._fit
        self._fit = _Fit.of(self._palette, batch)
        forced = not np.array_equal(reserved, self._reserved)
        released = len(reserved) < len(self._reserved)
        if forced:
            self._reserved = reserved
            centroids.reserve(reserved)
        # A rare colour may just have missed the batch, unless the batch is the whole frame.
        least_pixels = 8 if batch.shape[1] == self._batch_size else 0
        expected = earlier.shares * batch.shape[1] >= least_pixels
        forced |= (self._used & ~centroids.fixed & expected & (self._fit.shares == 0)).any()
        shifted = self._fit.shifted_from(earlier)
        jumped = self._fit.error > 2 * earlier.error
        if jumped or released or not self._used.any() or (shifted and change.is_cut):
            batch = self._sample(image, min(8 * self._batch_size, kmeans.LARGEST_BATCH))
            self._fit = _Fit.of(self._palette, batch)
            self.relabelled = True
            if self._options.tunes_search:
                centroids.fit_with_restarts(batch, self._options)
            else:
                centroids.fit_afresh(batch, thorough=not self._used.any())
            self._offer(batch, forced or ((self._fit.shares > 0) != self._used).any())
        elif self._may_rest and not (shifted or forced):
            self._may_rest = False
            return
        elif change.still and not (shifted or forced or centroids.lags_behind(batch)):
            # Centroids overfit the batch that they come from, so judge them before they see it.
            self._offer(batch, forced=False)
            centroids.refine(batch)
        else:
            centroids.follow(batch)
            self._offer(batch, forced)
        # A search among many colours costs much and gains little, so every other frame rests.
        self._may_rest = self.colors > LARGE_PALETTE_COLORS

    def _offer(self, batch: Floats, forced: bool) -> None:
        """Show the centroids if they are clearly better than the palette on screen."""
        palette = self._centroids.rounded()
        fit = _Fit.of(palette, batch)
        needed = LEAST_GAIN_SHARE + self.colors / batch.shape[1]  # Chance alone gains about k/n.
        if forced or fit.error < (1 - needed) * self._fit.error:
            used = (fit.shares > 0) | self._centroids.fixed
            self.relabelled |= bool((used != self._used).any())
            palette[~used] = _UNUSED_LEVEL
            self._palette = palette
            self._used = used
            self._fit = fit


class Centroids:
    """k colours, the weight of the pixels behind each, and which of them are reserved."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.values: Floats = np.zeros((count, 3), np.float32)
        self.fixed = np.zeros(count, np.bool_)
        self._counts = np.zeros(count)
        self._random = random

    def reserve(self, colors: Colors) -> None:
        """Pin these colours, each in the slot whose colour is nearest, and free the others."""
        self.fixed[:] = False
        for color in colors:
            distances = np.square(self.values - color).sum(axis=1)
            slot = np.where(self.fixed, np.inf, distances).argmin()
            self.values[slot] = color
            self.fixed[slot] = True

    def fit_afresh(self, batch: Floats, thorough: bool) -> None:
        """Search on a part of the batch, where tries are cheap, and finish on all of it."""
        count = len(self.values)
        # After a cut, later frames go on improving; a first frame may be the only one.
        part = kmeans.thinned(batch, max(16_384 if thorough else 4096, 128 * count))
        self._reseed(part, self.fixed)
        error = kmeans.converge(part, self.fixed, 60, 1e-3, self.values)
        # A small palette has deep local minima and cheap tries.
        for _ in range(min(24, (1024 if thorough else 256) // count)):
            error = self._try_relocation(part, error, steps=12, gain=0.0)
        self._fill_empty(batch)
        kmeans.converge(batch, self.fixed, 60, 2e-4, self.values)
        self._counts[:] = 0

    def fit_with_restarts(self, batch: Floats, options: PaletteOptions) -> None:
        """Afresh, with the user's restarts, tolerance and number of steps."""
        from livecam.color.methods.restarts import best_of_restarts

        reserved = np.rint(self.values[self.fixed]).astype(np.uint8)
        self.values = best_of_restarts(batch, len(self.values), options, None)
        self.reserve(reserved)
        self._fill_empty(batch)
        self._counts[:] = 0

    def follow(self, batch: Floats) -> None:
        """Keep up with a moving scene, and try one way out of a local minimum."""
        self._counts[:] = 0
        count = len(self.values)
        steps = 6 if count <= 2 * LARGE_PALETTE_COLORS else 1
        error = kmeans.converge(batch, self.fixed, steps, 4e-3, self.values)
        if count <= LARGE_PALETTE_COLORS or self._random.integers(count) < LARGE_PALETTE_COLORS / 2:
            self._try_relocation(batch, error, steps=3, gain=MOVING_GAIN_SHARE / count)

    def lags_behind(self, batch: Floats) -> bool:
        """In a slow fade no frame differs from the last, yet an average over batches is late."""
        labels, distances = kmeans.assign(batch, self.values)
        means = self.values.copy()
        counts = np.zeros(len(self.values))
        kmeans.update(batch, labels, self.fixed, means, counts)
        chance = 4 * len(means) / batch.shape[1]
        lag = counts @ np.square(means - self.values).sum(axis=1)
        return bool(lag > (MOST_LAG_SHARE + chance) * kmeans.total(distances))

    def refine(self, batch: Floats) -> None:
        """Average over the batches of a still scene, and look out for something new in it."""
        self._counts *= COUNT_DECAY
        labels, distances = kmeans.assign(batch, self.values)
        kmeans.update(batch, labels, self.fixed, self.values, self._counts)
        if self._random.integers(4):  # One frame in four tries a relocation.
            return
        # The trial alone is fitted to this batch.
        overfit_allowance = 2 * len(self.values) / batch.shape[1]
        gain = STILL_GAIN_SHARE / len(self.values) + overfit_allowance
        self._try_relocation(batch, kmeans.total(distances), 2, gain)

    def _fill_empty(self, batch: Floats) -> None:
        """Give centroids that own no pixel the worst-fitted colours."""
        labels = kmeans.assign(batch, self.values)[0]
        keep = self.fixed | (np.bincount(labels, minlength=len(self.values)) > 0)
        if not keep.all():
            self._reseed(batch, keep)

    def rounded(self) -> Floats:
        return np.rint(self.values)

    def _reseed(self, batch: Floats, keep: kmeans.Flags) -> None:
        kmeans.reseed(batch, keep, self._random, self.values)
        self._counts[~keep] = 0

    def _try_relocation(self, batch: Floats, error: float, steps: int, gain: float) -> float:
        trial = self.values.copy()
        kmeans.relocate(batch, kmeans.trial_numbers(len(trial), self._random), self.fixed, trial)
        trial_error = kmeans.converge(batch, self.fixed, steps, 2e-3, trial)
        if trial_error >= (1 - gain) * error:
            return error
        self.values = trial
        self._counts[:] = 0
        return trial_error

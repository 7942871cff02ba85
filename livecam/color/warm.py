"""Warm-started mini-batch k-means: decides when the palette on screen changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from livecam.color import kmeans
from livecam.color.fitting import Centroids
from livecam.color.motion import Change
from livecam.color.recipe import Recipe
from livecam.images import Colors, Floats, Image

# A palette on screen is replaced only by one with this much less error.
WORTHWHILE_GAIN = 0.01
# The colours have shifted when the error changes by this factor or this share of the pixels moves
# to other colours. That is a cut if the layout changed too, or the error doubled.
SHIFT_ERROR_FACTOR, SHIFT_SHARE_MOVED, CUT_ERROR_FACTOR = 1.25, 0.15, 2
_OUT_OF_REACH = 4000  # Where a slot waits while no pixel has its colour.
_CHANCES = 2 * kmeans.LARGEST_BATCH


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


class WarmPalette:
    def __init__(self, colors: int, work_size: int, recipe: Recipe) -> None:
        self.colors, self.work_size = colors, work_size
        self.relabelled = False
        """Since the last frame, a label has come to mean another colour."""
        self._batch_size = min(max(4096, 128 * colors), 16_384)
        self._random = np.random.default_rng(recipe.seed)
        self._recipe = recipe
        self._chances = self._random.random(_CHANCES, np.float32)
        self._centroids = Centroids(colors, self._random)
        self._reserved = np.empty((0, 3), np.uint8)
        self._palette = np.full((colors, 3), _OUT_OF_REACH, np.float32)
        self._used = np.zeros(colors, np.bool_)
        self._fit = _Fit(0.0, np.zeros(colors))

    @property
    def error(self) -> float:
        return self._fit.error

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors:
        self.relabelled = False
        self._refit(image, reserved, change)
        return self._palette[self._used].astype(np.uint8)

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
            batch = self._sample(image, min(8 * self._batch_size, kmeans.LARGEST_BATCH))
            self._fit, self.relabelled = _Fit.of(self._palette, batch), True
            if self._recipe.tunes_search:
                centroids.fit_as_told(batch, self._recipe)
            else:
                centroids.fit_afresh(batch, thorough=not self._used.any())
            self._offer(batch, forced or ((self._fit.shares > 0) != self._used).any())
        elif change.still and not (shifted or forced or centroids.lags_behind(batch)):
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
            self.relabelled |= bool((used != self._used).any())
            palette[~used] = _OUT_OF_REACH
            self._palette, self._used, self._fit = palette, used, fit

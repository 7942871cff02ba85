"""Slow work on a video's palette, done only when the scene calls for it."""

import numpy as np

from livecam.color import kmeans
from livecam.color.choosing import choose_palette
from livecam.color.methods.restarts import seeded
from livecam.color.motion import Change
from livecam.color.palettes import downsampled, fit_palette, sampled
from livecam.color.recipe import Recipe
from livecam.images import Colors, Floats, Image
from livecam.threads import Sideline

# A refit is due when the error has changed by this factor, or after this many frames of motion.
REFIT_FACTOR, REFIT_FRAMES = 1.15, 30
# Methods differ from fit to fit by chance, so a new palette must gain this much to be shown.
WORTHWHILE_GAIN = 0.03
# The number of colours is chosen again at this change of the error (0.6 dB), but not too often.
RECOUNT_FACTOR, RECOUNT_FRAMES = 1.15, 15
_PROBE_PIXELS = 4096


def _differ(first: float, second: float, factor: float) -> bool:
    return max(first, second) > factor * min(first, second) + 1


def _error(palette: Colors, batch: Floats) -> float:
    return float(kmeans.total(kmeans.assign(batch, palette.astype(np.float32))[1]) / batch.shape[1])


class RefittedPalette:
    """What `WarmPalette` is, for methods that cannot go on from the frame before."""

    def __init__(self, recipe: Recipe, background: bool) -> None:
        self.error, self.relabelled = 0.0, False
        self._recipe, self._sideline = recipe, Sideline[Colors]("palette", background)
        self._palette = self._reserved = np.empty((0, 3), np.uint8)
        self._fitted_error: float | None = None
        """None while the palette is not the method's own."""
        self._age = 0

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors:
        batch, self.relabelled = sampled(image, self._recipe, _PROBE_PIXELS), False
        if not np.array_equal(reserved, self._reserved):
            self._reserved, self._fitted_error = reserved, None
        self.error, self._age = _error(self._palette, batch), self._age + (not change.still)
        self._collect(batch)
        due = self._fitted_error is None or _differ(self.error, self._fitted_error, REFIT_FACTOR)
        if (due or self._age >= REFIT_FRAMES) and not self._sideline.busy:
            self._sideline.start(self._fit, downsampled(image, self._recipe).copy(), reserved)
            self._collect(batch)
        if not len(self._palette):  # Until the first fit arrives, a few of the frame's own colours.
            start = seeded(batch, int(self._recipe.colors), np.random.default_rng(0))
            self._palette = np.unique(start.astype(np.uint8), axis=0)
            self.error = _error(self._palette, batch)
        return self._palette.copy()

    def _fit(self, image: Image, reserved: Colors) -> Colors:
        count = int(self._recipe.colors) - len(reserved)
        return np.vstack([reserved, fit_palette(image, count, self._recipe)])

    def _collect(self, batch: Floats) -> None:
        palette = self._sideline.take()
        if palette is not None and np.array_equal(palette[: len(self._reserved)], self._reserved):
            error = _error(palette, batch)
            if self._fitted_error is None or error < (1 - WORTHWHILE_GAIN) * self.error:
                self._palette, self.error, self.relabelled = palette, error, True
            self._fitted_error, self._age = self.error, 0


class ColorCount:
    """The number of colours that `auto` or `silhouette` chooses, as a video goes on."""

    def __init__(self, recipe: Recipe, background: bool) -> None:
        self._recipe, self._sideline = recipe, Sideline[Colors]("count", background)
        self.count = self._age = 0
        self._error = 0.0

    def begin(self, image: Image) -> Colors:
        """The palette that was chosen for the first frame."""
        palette = choose_palette(image, self._recipe)
        self._adopt(palette)
        return palette

    def update(self, image: Image, error: float) -> None:
        """`error` is that of the frame before."""
        self._age += 1
        if self._age <= 2:
            self._error = error
        due = self._age > RECOUNT_FRAMES and _differ(error, self._error, RECOUNT_FACTOR)
        if due and not self._sideline.busy:
            small = downsampled(image, self._recipe).copy()
            self._sideline.start(choose_palette, small, self._recipe)
        if (palette := self._sideline.take()) is not None:
            self._adopt(palette)

    def _adopt(self, palette: Colors) -> None:
        self.count, self._age = max(2, len(palette)), 0

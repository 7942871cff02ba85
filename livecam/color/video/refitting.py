"""Slow work on a video's palette, done only when the scene calls for it."""

import numpy as np

from livecam.color.choosing import choose_palette
from livecam.color.kernels.kmeans import seeded
from livecam.color.palettes import downsampled, fit_palette, palette_error, sampled
from livecam.color.video.probe import Change
from livecam.imaging.images import Colors, Floats, Image
from livecam.options import PaletteOptions
from livecam.runtime.threads import BackgroundJob

# A refit is due when the error has changed by this factor, or after this many frames of motion.
REFIT_FACTOR, REFIT_FRAMES = 1.15, 30
# Methods differ from fit to fit by chance, so a new palette must gain this much to be shown.
LEAST_GAIN_SHARE = 0.03
# The number of colours is chosen again at the same change (0.6 dB), but not more often than this.
RECOUNT_FRAMES = 15
_JUDGED_PIXELS = 4096


def _differ(first: float, second: float) -> bool:
    return max(first, second) > REFIT_FACTOR * min(first, second) + 1


class RefittedPalette:
    """What `WarmPalette` is, for methods that cannot go on from the frame before."""

    def __init__(self, options: PaletteOptions, background: bool) -> None:
        self.error = 0.0
        self.relabelled = False
        self._options = options
        self._job = BackgroundJob[Colors]("palette", background)
        self._palette = self._reserved = np.empty((0, 3), np.uint8)
        self._fitted_error: float | None = None
        """None while the palette is not the method's own."""
        self._age = 0

    def update(self, image: Image, reserved: Colors, change: Change) -> Colors:
        batch = sampled(image, self._options, _JUDGED_PIXELS)
        self.relabelled = False
        if not np.array_equal(reserved, self._reserved):
            self._reserved = reserved
            self._fitted_error = None
        self.error = palette_error(self._palette, batch)
        if not change.still:
            self._age += 1
        self._collect(batch)
        due = self._fitted_error is None or _differ(self.error, self._fitted_error)
        if (due or self._age >= REFIT_FRAMES) and not self._job.busy:
            self._job.start(self._fit, downsampled(image, self._options).copy(), reserved)
            self._collect(batch)
        if not len(self._palette):  # Until the first fit arrives, a few of the frame's own colours.
            start = seeded(batch, int(self._options.colors), np.random.default_rng(0))
            self._palette = np.unique(start.astype(np.uint8), axis=0)
            self.error = palette_error(self._palette, batch)
        return self._palette.copy()

    def _fit(self, image: Image, reserved: Colors) -> Colors:
        count = int(self._options.colors) - len(reserved)
        return np.vstack([reserved, fit_palette(image, count, self._options)])

    def _collect(self, batch: Floats) -> None:
        palette = self._job.take()
        if palette is not None and np.array_equal(palette[: len(self._reserved)], self._reserved):
            error = palette_error(palette, batch)
            if self._fitted_error is None or error < (1 - LEAST_GAIN_SHARE) * self.error:
                self._palette = palette
                self.error = error
                self.relabelled = True
            self._fitted_error = self.error
            self._age = 0


class ColorCount:
    """The number of colours that `auto` or `silhouette` chooses, as a video goes on."""

    def __init__(self, options: PaletteOptions, background: bool) -> None:
        self._options = options
        self._job = BackgroundJob[Colors]("count", background)
        self.count = self._age = 0
        self._error = 0.0

    def begin(self, image: Image) -> Colors:
        """The palette that was chosen for the first frame."""
        palette = choose_palette(image, self._options)
        self._adopt(palette)
        return palette

    def update(self, image: Image, error: float) -> None:
        """`error` is that of the frame before."""
        self._age += 1
        if self._age <= 2:
            self._error = error
        due = self._age > RECOUNT_FRAMES and _differ(error, self._error)
        if due and not self._job.busy:
            small = downsampled(image, self._options).copy()
            self._job.start(choose_palette, small, self._options)
        if (palette := self._job.take()) is not None:
            self._adopt(palette)

    def _adopt(self, palette: Colors) -> None:
        self.count = max(2, len(palette))
        self._age = 0
